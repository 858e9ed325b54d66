"""Compiles the hot modules: every source file that has the line `import cython`."""

import configparser
import os
import shutil
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_py import build_py

INCLUDE_DIRECTORY = Path("build/include")
JOB_COUNT = os.process_cpu_count() or 1
# Fused multiply-adds would make samples depend on the instruction set. Guest arithmetic relies on wrapping.
C_FLAGS = [
    "-O3",
    "-g0",
    "-ffp-contract=off",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-fno-trapping-math",
    "-fno-math-errno",
    # Python's own build flags keep the frame pointer, which takes a register from the emulators' inner loops.
    "-fomit-frame-pointer",
    # A module that cimports a `simd_void` function declares a pointer to it, on which GCC ignores the attribute.
    "-Wno-attributes",
]
# Three mappings per module instead of five: each one slows every fork and needs more page tables.
LINK_FLAGS = ["-Wl,-z,noseparate-code"] if sys.platform == "linux" else []
DIRECTIVES = {"language_level": 3, "cdivision": True, "auto_pickle": False}


def find_layer_files(pattern: str) -> list[Path]:
    """Lists the matching files of the layers in setup.cfg, by their real paths, so that no symbolic link is needed."""
    config = configparser.ConfigParser()
    config.read("setup.cfg")
    directories = [line.partition("= ")[2] for line in config["options"]["package_dir"].strip().splitlines()]
    return sorted(path for directory in directories if directory != "src" for path in Path(directory).rglob(pattern))


def get_module_name(path: Path) -> str:
    return ".".join(["chiplane", *path.with_suffix("").parts])


def copy_declarations() -> None:
    """Cython ignores `package_dir`, so it reads the .pxd files from a copy that is laid out by import name."""
    shutil.rmtree(INCLUDE_DIRECTORY, ignore_errors=True)
    for path in find_layer_files("*.pxd"):
        copy = INCLUDE_DIRECTORY / "chiplane" / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)
    for directory, _, _ in (INCLUDE_DIRECTORY / "chiplane").walk():
        (directory / "__init__.py").touch()


COMPILED_MODULES = {
    get_module_name(path): path
    for path in find_layer_files("*.py")
    if "import cython" in path.read_text("utf-8").splitlines()
}


class BuildWithoutHotSources(build_py):
    """Leaves a compiled module's source out of the wheel, so that nothing can fall back to interpreting it."""

    def find_package_modules(self, package, package_dir):
        modules = super().find_package_modules(package, package_dir)
        return [module for module in modules if f"{package}.{module[1]}" not in COMPILED_MODULES]


if __name__ == "__main__":
    copy_declarations()
    extensions = [
        Extension(name, [str(path)], extra_compile_args=C_FLAGS, extra_link_args=LINK_FLAGS)
        for name, path in COMPILED_MODULES.items()
    ]
    setup(
        packages=["chiplane", *(get_module_name(path.parent) for path in find_layer_files("__init__.py"))],
        ext_modules=cythonize(
            extensions,
            include_path=[str(INCLUDE_DIRECTORY)],
            build_dir="build/c",
            compiler_directives=DIRECTIVES,
            nthreads=JOB_COUNT,
            quiet=True,
        ),
        cmdclass={"build_py": BuildWithoutHotSources},
        options={"build_ext": {"parallel": JOB_COUNT}},
    )
