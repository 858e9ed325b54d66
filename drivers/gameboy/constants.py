"""Constants that the format definitions share with the modules that they import lazily."""

CHANNEL_NAMES = ("pulse 1", "pulse 2", "wave", "noise")
ROUTINE_ORIGIN = 0x150  # the address at which a routine is loaded
MAX_SOURCE_BYTES = 4 << 20  # a file counts each time that it is included
MAX_VGM_BYTES = 256 << 20
