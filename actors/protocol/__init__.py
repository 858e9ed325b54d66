"""What the processes share: typed messages, their transport, and the shared-memory layout."""
