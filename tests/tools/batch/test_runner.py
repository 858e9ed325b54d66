import pytest

from chiplane.tools.batch.runner import sanitize_file_name


@pytest.mark.parametrize("text", ["..", "", "-rf", "a/b\\c", "NUL", "x" * 999, "é" * 999, "a\nb\0", " . "])
def test_any_text_becomes_one_valid_path_component(text):
    name = sanitize_file_name(text)
    assert name.isprintable() and name[0] not in ".-" and len(name.encode()) < 200
    assert not set(name) & set("/\\") and name != "NUL"
