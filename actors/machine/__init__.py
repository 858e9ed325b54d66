"""The process around one machine."""
