"""Stress tests of many live machines."""
