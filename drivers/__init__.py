"""The machine contract, and the consoles that keep it."""
