"""The mixer process, and the sinks that run inside it."""
