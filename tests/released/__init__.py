"""Compatibility tests for the first release. See README.md in this directory."""
