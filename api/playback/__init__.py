"""Audio systems, voices, groups and levels."""
