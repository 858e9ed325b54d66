"""The docstrings from which the API reference is generated are complete and well formed."""

import logging
import re
from pathlib import Path

import griffe
import pytest

ROOT = Path(__file__).parent.parent
NAMESPACES = ["chiplane", "chiplane.gameboy", "chiplane.sampled", "chiplane.saturn", "chiplane.wasm4"]
CONSOLE_CLASSES = [
    "chiplane.drivers.format.Format",
    "chiplane.drivers.format.Sound",
    "chiplane.drivers.format.Track",
    "chiplane.drivers.machine.Machine",
]
# Only chiplane creates instances of these classes, so their constructors' parameters are not public.
HANDLE_CLASSES = {"AudioId", "CopyJob", "Driver", "Group", "HostedDriver", "Voice"}


@pytest.fixture(scope="module")
def modules():
    """The package as the API reference reads it: from the sources, without importing them."""
    package = griffe.load("chiplane", search_paths=[ROOT / "src"], allow_inspection=False)
    return package.modules_collection


def list_public_objects(modules, path):
    """Yields the path and definition of each public class, function, method and property at or below `path`."""
    definition = modules[path]
    if definition.is_module:
        for name in definition.exports:
            yield from list_public_objects(modules, f"{path}.{name}")
    elif definition.is_class or definition.is_function or "property" in definition.labels:
        yield path, definition
        for name in definition.all_members if definition.is_class else ():
            if not name.startswith("_"):
                yield from list_public_objects(modules, f"{path}.{name}")


def find_undocumented_parameters(definition):
    if definition.is_attribute or definition.name in HANDLE_CLASSES:
        return []
    text = definition.docstring.value
    if definition.is_class and (constructor := definition.all_members.get("__init__")) and constructor.docstring:
        text += "\n" + constructor.docstring.value
    names = [parameter.name for parameter in definition.parameters if parameter.name not in ("self", "cls")]
    return [name for name in names if not re.search(rf"(?m)^\s+\**{name}( \(.*\))?:|`\**{name}=?`", text)]


@pytest.mark.parametrize("root", NAMESPACES + CONSOLE_CLASSES)
def test_every_public_object_has_a_docstring_that_names_its_parameters(root, modules):
    objects = dict(list_public_objects(modules, root))
    assert objects
    problems = []
    for path, definition in objects.items():
        if not definition.docstring:
            problems.append(f"{path} has no docstring")
        elif names := find_undocumented_parameters(definition):
            problems.append(f"{path} does not document {', '.join(names)}")
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("root", NAMESPACES + CONSOLE_CLASSES)
def test_public_docstrings_parse_as_google_style(root, modules, caplog):
    """The strict build of the manual prints these warnings, but does not fail on them."""
    with caplog.at_level(logging.WARNING):
        for _, definition in list_public_objects(modules, root):
            if definition.docstring:
                definition.docstring.parse("google")
    assert not caplog.messages, "\n".join(caplog.messages)


def test_the_reference_includes_every_public_name(modules):
    text = "\n".join(page.read_text("utf-8") for page in (ROOT / "docs/reference").glob("*.md"))
    included = set(re.findall(r"(?m)^::: (\S+)", text))
    expected = {f"chiplane.{name}" for name in modules["chiplane"].exports} | {*NAMESPACES[1:], *CONSOLE_CLASSES}
    assert expected - included == set()
