cimport cython

from chiplane.dsp.resampler cimport Cursor, advance_cursor, reset_cursor, seek_cursor, start_glide
from chiplane.dsp.source cimport Source, count_remaining_plays, get_position, set_play_count

@cython.final
cdef class Playhead:
    cdef Source source  # the extent and the repetitions of the whole sound; it has no samples
    cdef Cursor cursor
    cdef bint has_played  # the voice played before the seek that started this machine
