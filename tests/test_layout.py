"""The source's structure: layers import one way, without cycles, and only a console's own modules name it."""

import ast
import os
import re
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
IMPORT_ROOT = ROOT / "src/chiplane"
# A layer imports itself and the layers of lower rank. "public" is `chiplane` and its namespaces, such as `.gameboy`.
LAYER_RANKS = {
    "cli": 7,
    "tools": 6,
    "public": 5,
    "api": 4,
    "actors": 3,
    "mixer": 2,
    "sinks": 2,
    "drivers": 2,
    "dsp": 1,
    "base": 0,
}
CONSOLE_NAME = re.compile(r"game_?boy|sm83|saturn|scsp|ponesound|wasm_?4", re.IGNORECASE)
REGISTRATION_MODULES = {"chiplane.drivers.registry", "chiplane.api.consoles", "chiplane.api.consoles.registry"}
CONSOLE_COMMAND_MODULES = {"chiplane.cli.asm"}  # named after the command, which exists for one console


def find_source_files():
    """Returns the module name of each .py and .pxd file. A .pxd belongs to the module of the same name."""
    names = {}
    for directory, _, file_names in os.walk(IMPORT_ROOT, followlinks=True):
        for path in (Path(directory, name) for name in sorted(file_names) if name.endswith((".py", ".pxd"))):
            names[path] = ".".join(path.relative_to(IMPORT_ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
    return names


SOURCE_FILES = find_source_files()
MODULE_NAMES = set(SOURCE_FILES.values())


def parse_source(text, suffix):
    """Parses a .py file. Of a .pxd file, it parses only the cimport statements, as imports."""
    if suffix == ".pxd":
        statements = re.findall(r"(?m)^(?:from \S+ )?cimport (?:\([^)]*\)|.*)", text)
        text = "\n".join(statement.replace("cimport ", "import ", 1) for statement in statements)
    return ast.parse(text)


def find_imports(tree, package):
    """Returns the chiplane modules that `tree` imports anywhere: lazily, in a function, for types, or by cimport.

    `from package import submodule` depends on the submodule alone, so a package's `__init__` may import its own
    submodules, provided that none of them imports a name that the `__init__` defines.
    """
    imported = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported.update(alias.name.removeprefix("cython.cimports.") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package).removeprefix("cython.cimports.")
            for alias in node.names:
                imported.add(f"{parent}.{alias.name}" if f"{parent}.{alias.name}" in MODULE_NAMES else parent)
    return {name for name in imported if name.partition(".")[0] == "chiplane"}


def get_layer(module_name):
    component = [*module_name.split("."), ""][1]
    if component == "__main__":
        return "cli"
    return component if component in LAYER_RANKS else "public"


def find_console_names(tree):
    """Returns the identifiers, module paths and one-word strings that name a console. Prose may name one."""
    words = (value for node in ast.walk(tree) for _, value in ast.iter_fields(node) if isinstance(value, str))
    return sorted({word for word in words if CONSOLE_NAME.search(word) and len(word.split()) == 1})


@pytest.fixture(scope="module")
def syntax_trees():
    return {path: parse_source(path.read_text("utf-8"), path.suffix) for path in SOURCE_FILES}


@pytest.fixture(scope="module")
def import_graph(syntax_trees):
    graph = {name: set() for name in MODULE_NAMES}
    for path, name in SOURCE_FILES.items():
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        graph[name] |= find_imports(syntax_trees[path], package) - {name}  # a module may cimport its own .pxd
    return graph


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        ("import chiplane.base.ring", ".py"),
        ("from chiplane.base import ring", ".py"),
        ("from .ring import Ring", ".py"),
        ("def load():\n    from chiplane.base.ring import Ring", ".py"),
        ("if TYPE_CHECKING:\n    from chiplane.base.ring import Ring", ".py"),
        ("from cython.cimports.chiplane.base.ring import Ring", ".py"),
        ("from cython.cimports.chiplane.base import ring", ".py"),
        ("from chiplane.base.ring cimport (\n    Ring,\n)\ncdef int count", ".pxd"),
        ("cimport cython\ncimport chiplane.base.ring as ring", ".pxd"),
    ],
)
def test_every_kind_of_import_is_detected(text, suffix):
    assert find_imports(parse_source(text, suffix), "chiplane.base") == {"chiplane.base.ring"}


def test_every_source_directory_has_a_rank():
    directories = {path.name for path in IMPORT_ROOT.iterdir() if (path / "__init__.py").exists()}
    assert directories == LAYER_RANKS.keys() - {"public"}


@pytest.mark.parametrize("layer", LAYER_RANKS)
def test_a_layer_imports_only_lower_layers(layer, import_graph):
    allowed = {layer} | {other for other, rank in LAYER_RANKS.items() if rank < LAYER_RANKS[layer]}
    violations = [
        f"{name} imports {imported}"
        for name in sorted(import_graph)
        for imported in sorted(import_graph[name])
        if get_layer(name) == layer and get_layer(imported) not in allowed
    ]
    assert not violations, "\n".join(violations)


def test_there_is_no_import_cycle(import_graph):
    graph = {name: sorted(import_graph[name]) for name in sorted(import_graph)}
    cycles = []
    while True:
        try:
            TopologicalSorter(graph).prepare()
            break
        except CycleError as error:
            cycle = error.args[1][::-1]
            cycles.append(" -> ".join(cycle))
            graph[cycle[0]].remove(cycle[1])  # breaks this cycle, so that the next one is reported too
    assert not cycles, "\n".join(cycles)


def test_no_generic_module_names_a_console(syntax_trees):
    violations = [
        f"{name}: {', '.join(words)}"
        for path, name in SOURCE_FILES.items()
        if not CONSOLE_NAME.search(name)
        and name not in REGISTRATION_MODULES | CONSOLE_COMMAND_MODULES
        and (words := find_console_names(syntax_trees[path]))
    ]
    assert not violations, "\n".join(violations)


def test_every_module_that_imports_cython_is_compiled():
    names = [name for path, name in SOURCE_FILES.items() if "import cython" in path.read_text("utf-8").splitlines()]
    assert len(names) > 10
    for name in names:
        assert import_module(name).__file__.endswith(tuple(EXTENSION_SUFFIXES)), name


def check_python_314_syntax(*paths):
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--target-version=py314"]
    return subprocess.run([*command, "--select=E9", *paths], capture_output=True, text=True, check=False)


def test_every_source_file_parses_as_python_314():
    result = check_python_314_syntax(*(path for path in SOURCE_FILES if path.suffix == ".py"))
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("text", ["lazy import json", "[*row for row in []]"])
def test_the_syntax_check_rejects_python_315_syntax(text, tmp_path):
    (tmp_path / "module.py").write_text(text)
    assert "invalid-syntax" in check_python_314_syntax(tmp_path / "module.py").stdout


def test_mypy_checks_a_game_outside_the_checkout(tmp_path):
    lines = ["import chiplane", 'chiplane.regsiter("a.wav", "sfx")', 'chiplane.AudioSystem().play("a.wav")']
    lines.append('chiplane.AudioSystem().play(chiplane.register("a.wav", "sfx")).stop(fade=1)')
    (tmp_path / "game.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "game.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    errors = re.findall(r"(?m)^(\S+): error: .*\[([\w-]+)\]$", result.stdout)
    assert errors == [("game.py:2", "attr-defined"), ("game.py:3", "arg-type")], result.stdout + result.stderr
    assert '"regsiter"' in result.stdout
