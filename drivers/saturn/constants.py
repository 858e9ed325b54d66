"""Constants that the Saturn's formats need without importing the emulator."""

SSF_MAGIC = b"PSF\x11"
MAX_SSF_BYTES = 4 << 20
CHANNEL_NAMES = (*[f"slot {index}" for index in range(32)], "cd")
STEM_NAMES = (*CHANNEL_NAMES, "effects")
