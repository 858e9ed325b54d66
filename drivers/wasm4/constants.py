"""Constants that the format descriptions need without importing the emulator."""

CHANNEL_NAMES = ("pulse1", "pulse2", "triangle", "noise")
MACHINE_PROFILES = ("stream", "wav", "tones", "silence")  # The profiles that a machine renders itself.
