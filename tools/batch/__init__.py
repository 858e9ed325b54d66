"""Renders many tracks to a directory in parallel. `runner.Batch` is the entry point."""
