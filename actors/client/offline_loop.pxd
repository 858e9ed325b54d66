from chiplane.actors.machine.render_loop cimport RenderLoop
from chiplane.dsp.resampler cimport advance_cursor
from chiplane.mixer.core cimport Mixer
from chiplane.mixer.local_time cimport get_end_frame
from chiplane.mixer.voice cimport count_playing_frames

cdef enum:
    MAX_BATCH_SIZE = 16  # render loops that run between two acquisitions of the GIL
