"""The Linux fast path does not depend on how the interpreter was built."""

import ast
import os
import select
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import chiplane
from chiplane.actors.platforms.linux import LinuxPlatform

ROOT = Path(__file__).parents[2]
SOURCE_LAYERS = ("actors", "api", "base", "cli", "drivers", "sinks", "tools")
OS_MODULES = {"fcntl", "mmap", "os", "resource", "select", "signal", "socket", "time"}
# The interpreter's build decides whether these exist, whatever the kernel supports.
BUILD_DEPENDENT_PREFIXES = ("memfd_", "MFD_", "pidfd_", "P_PIDFD", "F_ADD_SEALS", "F_SEAL_", "eventfd", "timerfd_")


def find_module_attributes(path):
    tree = ast.parse(path.read_text())
    imported = {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in OS_MODULES & imported:
            yield node.value.id, node.attr
        elif isinstance(node, ast.ImportFrom) and node.module in OS_MODULES:
            yield from ((node.module, alias.name) for alias in node.names)


def test_the_source_uses_no_build_dependent_attribute_of_the_os_modules():
    paths = [path for layer in SOURCE_LAYERS for path in (ROOT / layer).rglob("*.py")]
    attributes = {attribute for path in paths for attribute in find_module_attributes(path)}
    assert ("os", "setsid") in attributes
    assert [name for _, name in attributes if name.startswith(BUILD_DEPENDENT_PREFIXES)] == []
    assert [(module, name) for module, name in attributes if not hasattr(import_module(module), name)] == []


def test_shared_memory_cannot_be_resized_and_is_not_inherited(tmp_path):
    descriptor = LinuxPlatform().create_memory(8192, str(tmp_path))
    try:
        assert os.fstat(descriptor).st_size == 8192
        assert not os.get_inheritable(descriptor)
        for size in (4096, 16_384):
            with pytest.raises(PermissionError):
                os.ftruncate(descriptor, size)
    finally:
        os.close(descriptor)


def test_a_process_descriptor_becomes_readable_when_the_process_exits():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        descriptor = LinuxPlatform().watch_process(child.pid)
        assert select.select([descriptor], [], [], 0)[0] == []
        child.communicate(b"\n")
        assert select.select([descriptor], [], [], 10)[0] == [descriptor]
        os.close(descriptor)


def test_a_live_system_maps_a_memfd_by_default():
    with chiplane.AudioSystem(sink=chiplane.NullSink()):
        assert "/memfd:chiplane" in Path("/proc/self/maps").read_text()
