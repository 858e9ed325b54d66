from libc.stdint cimport int16_t, int64_t, uint32_t, uint8_t

from chiplane.drivers.machine cimport Machine, view_bytes
from chiplane.drivers.wasm4.apu cimport Apu
from chiplane.drivers.wasm4.tone cimport CHANNEL_COUNT, decode_tone, get_update_frame

cdef enum:
    MOUSE_DEVICE = 4  # Input devices 0 to 3 are the gamepads.
    DEVICE_COUNT = MOUSE_DEVICE + 1
    BUTTON_COUNT = 8  # Per device.
    TONE_WORD_COUNT = 4
    DECLICK_FRAMES = 128  # The length of the hard mute's ramp to zero.

cdef struct ConsoleState:
    int64_t update_count
    int mute_mask  # Bit n silences channel n.
    bint is_sound_enabled  # False during the hard mute.
    bint is_tracing
    bint is_timing
    int64_t rest_frames[CHANNEL_COUNT]  # While tracing, the end of each channel's tone; 0 once `rest` was emitted.
    int64_t declick_end_frame  # The frame at which the ramp from `declick_samples` reaches zero.
    int16_t declick_samples[2]  # Left and right.
    int16_t mouse_position[2]  # x and y, in pixels.
    int64_t release_frames[DEVICE_COUNT * BUTTON_COUNT]  # Each button is held until this frame.
    uint8_t latched_buttons[DEVICE_COUNT]  # Pressed since the last update, so that an update sees every press.

cdef class Console(Machine):
    cdef readonly str profile
    cdef Apu apu
    cdef ConsoleState state
    cdef bint is_silent
    cdef int64_t current_frame  # The frame of the update or command that is executing.

    cdef void run_update(self) noexcept nogil
    cdef void play_tone(self, const uint32_t* words) noexcept nogil
    cdef void fill(self, int16_t* out, int count) noexcept nogil
    cdef int get_buttons(self, int device) noexcept nogil
    cdef void _synthesise_frames(self, int16_t* out, int64_t count) noexcept nogil
    cdef void _emit_rests(self, int64_t stop) noexcept nogil
    cdef void _add_declick_ramp(self, int16_t* out, int count) noexcept nogil
