"""The processes of a live system, and what passes between them."""
