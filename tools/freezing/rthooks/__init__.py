"""PyInstaller run-time hooks, which run before the main script of a frozen program."""
