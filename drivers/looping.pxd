from libc.stdint cimport int16_t, int64_t, uint64_t

from chiplane.base.native cimport simd_void
from chiplane.drivers.machine cimport MAX_FILL, Machine
from chiplane.drivers.mute_ramp cimport MuteRamp
from chiplane.drivers.stems cimport StemRecorder

# A window is audible if its peak-to-peak amplitude reaches the threshold, so a DC offset counts as silence.
cdef enum:
    WINDOW_FRAMES = 256
    AUDIBLE_THRESHOLD = 8  # In 16-bit sample steps.
    VECTOR_FRAMES = 8  # The number of frames that one vector operation processes.
    VECTOR_SAMPLES = 2 * VECTOR_FRAMES
    SKIP_BUFFER_SAMPLES = 2 * MAX_FILL

# The extremes of the current window, per vector element. Even elements belong to the left stereo channel.
cdef struct SilenceDetector:
    int16_t minimum[VECTOR_SAMPLES]
    int16_t maximum[VECTOR_SAMPLES]

cdef struct LoopState:
    SilenceDetector detector
    int64_t deadline_frame  # The repetition ends here unless an earlier window is audible.
    int64_t start_frame  # The frame at which the current repetition began.
    int64_t play_count  # The remaining repetitions, including the current one; 0 means unlimited.

cdef class LoopingMachine(Machine):
    cdef Machine inner
    cdef readonly tuple channels
    cdef object create
    cdef Machine meter_machine  # Created by the first MEASURE_CHANNELS command.
    cdef dict persistent_arguments  # The most recent arguments of each persistent command.
    cdef int64_t silence_timeout_frames
    cdef int64_t initial_silence_timeout_frames
    cdef LoopState loop
    cdef int64_t ramp_end_frame  # The end of the latest cross-fade of `mute_ramp`.
    cdef StemRecorder stem_recorder  # Created by CAPTURE_STEMS.
    cdef uint64_t captured_stem_mask  # The union of the inner machines' `stem_mask`.
    cdef MuteRamp mute_ramp
    cdef int64_t first_frame  # The first frame that is played; the engine skips the earlier ones.
    cdef object requested_mute_mask, applied_mute_mask

    cdef void begin_repetition(self, int64_t frame) noexcept nogil
    cdef void detect_silence(self, int16_t* samples, int64_t frame, int64_t stop) noexcept nogil
    cdef void fill(self, int16_t* out, int count) noexcept nogil
    cdef void render_repetitions(self, int16_t* out, int count) noexcept nogil

# Module-private functions.
cdef simd_void update_extremes(SilenceDetector* detector, int16_t* samples, int count) noexcept nogil
cdef bint close_window(SilenceDetector* detector) noexcept nogil
cdef bint is_window_audible(int16_t* window) noexcept nogil
