"""The supervisor process: it owns the voice table, and starts and replaces the other actors."""
