"""Ogg, FLAC and MP3. chiplane indexes a file's packets, and libraries decode them, one segment at a time."""
