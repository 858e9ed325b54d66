"""libgme (Debian's libgme0) as a black box."""

import ctypes

import numpy as np


class Libgme:
    """One track of a GBS or VGM file, with no fade and no skipping of silence."""

    def __init__(self, data, track=1, rate=48_000):
        self.library = library = ctypes.CDLL("libgme.so.0")
        for name in ("gme_open_data", "gme_start_track", "gme_play"):
            getattr(library, name).restype = ctypes.c_char_p
        self.emulator = ctypes.c_void_p()
        self.check_error(library.gme_open_data(data, ctypes.c_long(len(data)), ctypes.byref(self.emulator), rate))
        library.gme_ignore_silence(self.emulator, 1)
        self.check_error(library.gme_start_track(self.emulator, track - 1))

    @staticmethod
    def check_error(error):
        if error:
            raise RuntimeError(f"libgme: {error.decode()}")

    def render(self, frame_count):
        """Returns the next `frame_count` frames, as int16 of shape (frame_count, 2)."""
        out = np.empty((frame_count, 2), np.int16)
        self.check_error(self.library.gme_play(self.emulator, 2 * frame_count, ctypes.c_void_p(out.ctypes.data)))
        return out

    def __del__(self):
        self.library.gme_delete(self.emulator)
