"""Scenes: TOML files that describe what plays."""
