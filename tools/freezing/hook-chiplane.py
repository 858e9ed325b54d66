"""Lists what PyInstaller's analysis misses: modules that are imported by name or by compiled modules."""

from importlib.metadata import files

from PyInstaller import isolated
from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

# A game does not need the command line, which would add click, rich, matplotlib and Dask to it.
EXCLUDED_PACKAGES = ("chiplane.cli", "chiplane.tools")


@isolated.decorate
def find_imports_of_compiled_modules(module_names: list[str]) -> list[str]:
    # This function runs in a subprocess, without the globals of this module.
    import importlib  # noqa: PLC0415
    import importlib.machinery  # noqa: PLC0415
    import importlib.util  # noqa: PLC0415
    import sys  # noqa: PLC0415

    initial_modules = set(sys.modules)
    for name in module_names:
        spec = importlib.util.find_spec(name)
        if spec and isinstance(spec.loader, importlib.machinery.ExtensionFileLoader):
            importlib.import_module(name)
    return [name for name in set(sys.modules) - initial_modules if "." not in name and "cython" not in name]


engine_modules = collect_submodules(
    "chiplane", lambda name: not name.startswith(EXCLUDED_PACKAGES) and not name.endswith("__main__")
)
hiddenimports = [*engine_modules, *find_imports_of_compiled_modules(engine_modules), "_cffi_backend"]
datas = collect_data_files("chiplane", excludes=["**/*.pxd", "tools"])
binaries = [
    library
    for package in ("opuslib_next", "wasmtime")
    for library in collect_dynamic_libs(package, search_patterns=["*.so", "*.dylib", "*.dll"])
]

# chardet's modules are compiled against a top-level runtime module, and its models are data files.
hiddenimports += collect_submodules("chardet")
hiddenimports += [file.name.partition(".")[0] for file in files("chardet") or () if "__mypyc" in file.name]
datas += collect_data_files("chardet")
