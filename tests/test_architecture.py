"""The manual's trace of `play()` names files and functions that exist."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_each_name_in_the_architecture_page_is_defined_in_the_file_beside_it():
    references = re.findall(r"`([\w.]+)`\s+\(`([\w/]+\.py)`\)", (ROOT / "docs/architecture.md").read_text())
    assert len(references) > 15
    for name, path in references:
        source = (ROOT / path).read_text()
        for part in name.split("."):
            assert re.search(rf"(?m)^\s*(def|class) {part}\b", source), (name, path)
