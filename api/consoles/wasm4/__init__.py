"""WASM-4 consoles and their output profiles."""
