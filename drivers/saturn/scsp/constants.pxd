cdef enum:
    SAMPLE_RATE = 44100
    CYCLES_PER_SAMPLE = 256  # of the 68000's 11.2896 MHz
    RAM_SIZE = 0x80000
    RAM_GUARD_BYTES = 4  # zero bytes after RAM, to which reads of unmapped addresses are clamped
    SLOT_COUNT = 32
    CD_CHANNEL = SLOT_COUNT  # the bit of the CD in a mute mask, and its stem
    CHANNEL_COUNT = SLOT_COUNT + 1
    EFFECTS_STEM = CHANNEL_COUNT  # the DSP's output
    STEM_COUNT = CHANNEL_COUNT + 1
    BLOCK_FRAMES = 128  # the maximum length of a block
    MIX_INPUT_COUNT = 16  # MIXS; the two CD inputs, EXTS, are numbered after them
    INPUT_COUNT = MIX_INPUT_COUNT + 2
