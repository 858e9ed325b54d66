cimport cython
from libc.stdint cimport int16_t, int64_t

cdef enum:
    STATUS_BYTES = 4096  # size of the status page, which the frames follow
    FRAME_BYTES = 4      # two 16-bit samples
    FLOAT_FRAME_BYTES = 8
    CACHE_LINE_BYTES = 64
    ERROR_MESSAGE_BYTES = 1024
    # The producer writes only the first cache line of a status page, and the consumer only the second. RingIndexes
    # straddles the boundary, so each index shares a line with the other fields of the side that writes it.
    FIELDS_PER_SIDE = 7  # 64-bit fields of a cache line, excluding the index
    INDEXES_OFFSET = 8 * FIELDS_PER_SIDE

# Indexes count frames and never wrap.
cdef struct RingIndexes:
    int64_t write_index  # frames before this index have been written
    int64_t read_index   # frames before this index have been consumed or skipped

# The status page of a lane. The producer is a machine's render loop, and the consumer is the mixer.
cdef struct LaneStatus:
    # Written by the producer.
    int64_t end_frame        # index after the last frame; INT64_MAX until the lane is closed
    int64_t heartbeat        # incremented by every iteration of the render loop
    int64_t cpu_ns           # CPU time of the producer, excluding the time spent skipping frames
    int64_t rendered_frames  # frames rendered when `cpu_ns` was measured
    int64_t peak             # largest absolute sample of the last step
    int64_t is_float         # nonzero if the samples are floats whose full scale is 1.0
    int64_t lead_frames      # how far ahead of the read index the producer renders
    RingIndexes indexes
    # Written by the consumer.
    int64_t render_limit      # offline only: the producer renders up to this index
    int64_t underflow_frames  # frames that were due before they had been written
    int64_t origin            # system frame that corresponds to index 0; INT64_MAX until it is known
    int64_t output_frames     # size of the output buffer
    int64_t has_started       # offline only: nonzero once the mixer has set `render_limit`
    int64_t consumer_padding[FIELDS_PER_SIDE - 5]
    # Written by the supervisor, rarely.
    int is_parked              # nonzero while the producer must not render
    int wakeup_slack_frames    # by which the producer lengthens the time between its wakeups
    int64_t sent_packet_count  # packets sent to the producer, including the one that opened the machine
    char error_message[ERROR_MESSAGE_BYTES]  # why the lane was closed early, in NUL-terminated UTF-8

# The status page of the output ring. The producer is the mixer, and the consumer is the sink.
cdef struct OutputStatus:
    # Written by the producer.
    int64_t heartbeat     # monotonic time of the last mix cycle, in nanoseconds
    int64_t cpu_ns        # CPU time of the mixer process
    int64_t is_streaming  # nonzero while missing frames count as underflow
    int64_t buffer_frames        # size of the output buffer: the ring's target fill level plus `device_frames`
    int64_t late_mixer_commands  # commands that reached the mixer after their frame
    int64_t is_filling           # nonzero while the sink must not read, because the clock has only just started
    int64_t producer_padding[FIELDS_PER_SIDE - 6]
    RingIndexes indexes
    # Written by the consumer.
    int64_t underflow_frames  # frames that the sink requested before they had been written
    int64_t dropped_frames    # frames discarded while no sink was open
    int64_t max_request_frames  # the sink's largest request since the producer last cleared this field
    int64_t device_frames       # size of the open device's own buffer; 0 if there is none
    int64_t playback_origin_ns  # monotonic time at which the device, at its current pace, played frame 0; or 0
    int64_t consumer_padding[FIELDS_PER_SIDE - 5]
    # Written by the supervisor.
    int64_t late_machine_commands  # commands that reached a machine after their frame

cdef class Ring:
    cdef object memory
    cdef RingIndexes* indexes
    cdef int16_t* frames
    cdef readonly int64_t capacity

@cython.final
cdef class Lane(Ring):
    cdef LaneStatus* status

@cython.final
cdef class OutputRing(Ring):
    cdef OutputStatus* status
    cdef int read_lock  # held during a read, because two readers of one process overlap when one replaces the other
