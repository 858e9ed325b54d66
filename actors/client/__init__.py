"""The live and offline backends, which run in the game's process."""
