"""Sinks: the outputs that pull mixed frames from a live system."""
