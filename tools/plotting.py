"""Plots a sound: the mix with its clicks and clipping, each chip channel, and a spectrogram."""

import warnings
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from chiplane.api.assets.channels import get_channel_names
from chiplane.api.assets.library import AudioId
from chiplane.base.errors import ChiplaneError, FileError
from chiplane.base.files import atomic_write, check_outputs
from chiplane.base.text import escape_control_characters
from chiplane.tools.encoding import get_output_tags
from chiplane.tools.rendering import BYTES_PER_FRAME, PlaybackOptions, render_sound

COLUMN_COUNT = 1500  # the horizontal resolution
ENVELOPE_BLOCK_FRAMES = 64
FFT_SIZE = 2048
MAX_FULL_HEIGHT_CHANNELS = 8  # with more chip channels, rows are lower and silent channels are omitted
# A click is a step between samples of at least MIN_CLICK_STEP that exceeds CLICK_RATIO times every other step within
# CLICK_WINDOW_MS before and after it.
MIN_CLICK_STEP = 1000
CLICK_RATIO = 4
CLICK_WINDOW_MS = 30

type Samples = NDArray[np.int16]
type FrameIndexes = NDArray[np.intp]
type Axes = Any  # matplotlib is an optional dependency


class Envelope:
    """Stores the minimum and maximum sample of each block of ENVELOPE_BLOCK_FRAMES stereo frames."""

    def __init__(self) -> None:
        self._chunks: list[Samples] = [np.zeros((0, 2), np.int16)]
        self._remainder = b""

    def write_frames(self, frames: memoryview) -> None:
        data = self._remainder + bytes(frames)
        size = len(data) - len(data) % (BYTES_PER_FRAME * ENVELOPE_BLOCK_FRAMES)
        blocks = np.frombuffer(data[:size], np.int16).reshape(-1, 2 * ENVELOPE_BLOCK_FRAMES)
        self._remainder = data[size:]
        self._chunks.append(np.stack([blocks.min(axis=1, initial=32767), blocks.max(axis=1, initial=-32768)], 1))

    def get_extremes(self) -> Samples:
        """Returns one row of (minimum, maximum) for each block."""
        return np.concatenate(self._chunks)


def check_plot_output(path: Path, input_paths: Iterable[Path]) -> None:
    """Raises if a plot cannot be written to `path`. Call it before the work that the plot shows."""
    if find_spec("matplotlib") is None:
        raise ChiplaneError("plots need matplotlib: install chiplane with its `plot` extra")
    check_outputs([path], input_paths)
    if not path.parent.is_dir():
        raise FileError(f"cannot write {path}: there is no such directory")


def find_clicks(frames: Samples, rate: int) -> FrameIndexes:
    """Returns the frames of isolated steps. The edges of a square wave are not isolated, so they are not clicks."""
    frames_per_ms, radius = rate // 1000, CLICK_WINDOW_MS
    steps = np.abs(np.diff(frames.astype(np.int32), axis=0, prepend=frames[:1])).max(axis=1, initial=0)
    steps = np.pad(steps, (0, -len(steps) % frames_per_ms + frames_per_ms)).reshape(-1, frames_per_ms)
    peaks = steps.max(axis=1)  # of each millisecond
    windows = sliding_window_view(np.pad(peaks, radius), 2 * radius + 1)
    surrounding_peaks = np.maximum(windows[:, : radius - 1].max(axis=1), windows[:, radius + 2 :].max(axis=1))
    is_local_maximum = (peaks > windows[:, radius - 1]) & (peaks >= windows[:, radius + 1])
    indexes = np.flatnonzero(is_local_maximum & (peaks >= MIN_CLICK_STEP) & (peaks > CLICK_RATIO * surrounding_peaks))
    return indexes * frames_per_ms + steps[indexes].argmax(axis=1)


def find_clipping(frames: Samples) -> FrameIndexes:
    """Returns the frames in which a sample is at full scale and equals the next sample of its stereo channel."""
    is_full_scale = (frames == 32767) | (frames == -32768)
    return np.flatnonzero((is_full_scale[1:] & (frames[1:] == frames[:-1])).any(axis=1))


def _draw_envelope(axes: Axes, extremes: Samples, rate: int, label: str, y_limit: float) -> None:
    starts = np.unique(np.linspace(0, len(extremes), COLUMN_COUNT, endpoint=False).astype(int))[: len(extremes)]
    if len(starts):
        minima, maxima = np.minimum.reduceat(extremes[:, 0], starts), np.maximum.reduceat(extremes[:, 1], starts)
        seconds = starts * ENVELOPE_BLOCK_FRAMES / rate
        axes.fill_between(seconds, minima / 32768, maxima / 32768, linewidth=0.4, color="tab:blue", step="post")
    axes.set(ylim=(-y_limit, y_limit), yticks=[])
    axes.set_ylabel(label, rotation=0, ha="right", va="center", parse_math=False)


def _draw_spectrogram(axes: Axes, frames: Samples, rate: int) -> None:
    mono = np.pad(frames.mean(axis=1, dtype=np.float32), FFT_SIZE // 2)
    centers = np.linspace(0, len(frames), COLUMN_COUNT).astype(int)
    spectra = np.abs(np.fft.rfft(sliding_window_view(mono, FFT_SIZE)[centers] * np.hanning(FFT_SIZE)))[:, 1:]
    decibels = 20 * np.log10(spectra.T / (32768 * FFT_SIZE / 4) + 1e-9)
    frequencies = np.fft.rfftfreq(FFT_SIZE, 1 / rate)[1:]
    axes.pcolormesh(centers / rate, frequencies, decibels, vmin=-90, vmax=-10, cmap="magma", shading="nearest")
    axes.set(yscale="log", ylim=(40, rate / 2), xlim=(0, max(1, len(frames)) / rate), xlabel="seconds", ylabel="Hz")
    axes.yaxis.set_major_formatter("{x:g}")


def plot_sound(sound: AudioId, options: PlaybackOptions, output: Path) -> tuple[FrameIndexes, FrameIndexes]:
    """Renders `sound`, writes the plot to `output` as PNG, and returns the frames of its clicks and its clipping."""
    from matplotlib.figure import Figure  # noqa: PLC0415 (an optional dependency)

    data, mix_envelope = bytearray(), Envelope()
    envelopes = {name: Envelope() for name in get_channel_names(sound)}
    render_sound(sound, options, data.extend, {name: envelope.write_frames for name, envelope in envelopes.items()})
    mix_envelope.write_frames(memoryview(data))
    frames, rate = np.frombuffer(data, np.int16).reshape(-1, 2), options.rate
    channel_extremes = {
        name: extremes
        for name, envelope in envelopes.items()
        if (extremes := envelope.get_extremes()).any() or len(envelopes) <= MAX_FULL_HEIGHT_CHANNELS
    }
    row_height = 0.7 if len(channel_extremes) <= MAX_FULL_HEIGHT_CHANNELS else 0.35
    heights = [1.6, *[row_height] * len(channel_extremes), 3.2]
    figure = Figure(figsize=(14, sum(heights) + 0.9), layout="constrained")
    mix_axes, *channel_axes, spectrogram_axes = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    _draw_envelope(mix_axes, mix_envelope.get_extremes(), rate, "mix", 1.15)
    peak = max([1, *(np.abs(extremes.astype(int)).max(initial=0) for extremes in channel_extremes.values())]) / 32768
    for axes, (name, extremes) in zip(channel_axes, channel_extremes.items(), strict=True):
        _draw_envelope(axes, extremes, rate, escape_control_characters(name), 1.05 * peak)
    click_frames, clipped_frames = find_clicks(frames, rate), find_clipping(frames)
    for indexes, height, marker, color, label in (
        (click_frames, 1.05, "v", "C1", "clicks"),
        (clipped_frames, -1.05, "^", "C3", "clipped"),
    ):
        seconds = np.unique(indexes * COLUMN_COUNT // max(1, len(frames))) / COLUMN_COUNT * len(frames) / rate
        mix_axes.plot(seconds, np.full(len(seconds), height), marker, color=color, label=f"{len(indexes):,} {label}")
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    _draw_spectrogram(spectrogram_axes, frames, rate)
    title = escape_control_characters(get_output_tags(sound).get("title") or sound.name)
    mix_axes.set_title(title[:100], loc="left", parse_math=False)
    with atomic_write(output) as partial_path, warnings.catch_warnings(action="ignore"):  # about missing glyphs
        figure.savefig(partial_path, format="png", dpi=110)
    return click_frames, clipped_frames
