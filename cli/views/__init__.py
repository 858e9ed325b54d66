"""Terminal output and keyboard input."""
