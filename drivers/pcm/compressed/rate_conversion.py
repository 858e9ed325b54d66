"""Converts a link to the sample rate of its file's first link."""

from collections.abc import Callable

import cython
from cython.cimports.chiplane.dsp.converter import Conversion
from cython.cimports.chiplane.dsp.source import Source
from cython.cimports.libc.stdint import int64_t

from chiplane.drivers.sources import SampleLayout

if not cython.compiled:
    from chiplane.dsp.converter import convert_frames, locate_output_frame, plan_conversion
    from chiplane.dsp.source import reset_source


def read_converted(
    read_frames: Callable[[int, int], bytearray],
    source_rate: int,
    source_frames: int,
    layout: SampleLayout,
    first_frame: int64_t,
    frame_count: cython.int,
) -> bytearray:
    """Returns `frame_count` frames of the converted source. They do not depend on how the output is split into reads.

    Args:
        read_frames: Returns a range of source frames, given its start and length, in the format of `layout`.
        source_rate: The source's sample rate in Hz.
        source_frames: The source's length.
        layout: The format and the rate of the output, which has one or two channels.
        first_frame: The first output frame.
        frame_count: The number of output frames.
    """
    conversion: Conversion = plan_conversion(source_rate, layout.rate)
    first_index: int64_t = locate_output_frame(cython.address(conversion), first_frame).index
    end_index: int64_t = locate_output_frame(cython.address(conversion), first_frame + frame_count).index
    start: int64_t = max(0, min(first_index, source_frames) - conversion.half_width - 2)
    window_frames: int64_t = min(source_frames, end_index + conversion.half_width + 2) - start
    window: bytearray = read_frames(start, window_frames)
    source = cython.declare(Source)
    samples: cython.p_char = window
    reset_source(cython.address(source), samples, layout.channels, layout.is_float, window_frames)
    output = bytearray(layout.frame_bytes * frame_count)
    destination: cython.p_char = output
    convert_frames(cython.address(conversion), cython.address(source), start, first_frame, destination, frame_count)
    return output
