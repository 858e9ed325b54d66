"""The sound library, bank files and the music collection."""
