"""The interface that a game calls."""
