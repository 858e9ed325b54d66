"""Ponésound's game-facing API. It validates calls and allocates sound RAM in the game's process."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import BinaryIO

from chiplane.base.arguments import validate_integer
from chiplane.base.errors import ArgumentError, FileError, LimitError
from chiplane.drivers.pcm.adx_header import FRAME_BYTES, FRAME_SAMPLES
from chiplane.drivers.saturn.ponesound import files, protocol
from chiplane.drivers.saturn.ponesound.files import FileLayout, FilePath
from chiplane.drivers.saturn.ponesound.options import ADX_RATES, validate_adx_rate, validate_video
from chiplane.drivers.saturn.ponesound.protocol import PREAMBLE, SAMPLE_RAM, TABLE_SIZE, Control, Encoding

RATES = range(1000, 88_001)
MAX_SIZE = 65_535  # samples of PCM, or frames of ADX
AVAILABLE_SLOT_COUNT = 30
PCM_RING_SAMPLES = 16_384
# With no free slot, the original driver's search runs past its slot list into the entry table, and takes several
# vblanks unless it finds this word. The word is therefore stored in a field that PCM entries do not use.
SEARCH_SENTINEL = 0xFFFF
ADX_CONTROLS = (Control.SEMI, Control.PROTECTED, Control.FORWARD_LOOP, Control.INSTANCED)


@dataclass(frozen=True, eq=False)
class Sample:
    """A handle to a sound in sound RAM, returned by `Ponesound.load` and `Ponesound.stream`.

    Attributes:
        index: The index of its entry in the driver's table, 0 to 92.
        encoding: 16-bit PCM, 8-bit PCM or ADX.
        rate: Its sample rate, in Hz.
        end_address: The first sound RAM address after it.
    """

    index: int
    encoding: Encoding
    rate: int
    end_address: int = field(repr=False)


def _encode_pan(pan: int) -> int:
    """Converts `pan`, from -15 (left) to 15 (right), to DIPAN."""
    pan = validate_integer("pan", pan, -15, 15)
    return 16 - pan if pan < 0 else pan


def _pack_preamble(layout: FileLayout) -> bytes:
    adx = layout.adx
    return PREAMBLE.pack(*adx.coefficients, *adx.histories[0], adx.samples, adx.version) if adx else b""


class Host:
    """The host side of Ponésound. Each call returns immediately and takes effect on the next vblank.

    Args:
        send: Receives the name and arguments of each command for the machine.
        is_built_in: Whether that machine runs the built-in driver.
        video: "ntsc" or "pal".
        adx_rate: The master frequency, in Hz, of the original driver's ADX coefficients. The default is the highest for
            `video`.
        strict: Whether to reject calls that would fail or sound wrong on a console.
    """

    def __init__(
        self,
        send: Callable[..., object],
        *,
        is_built_in: bool = True,
        video: str = "ntsc",
        adx_rate: int | None = None,
        strict: bool = False,
    ) -> None:
        self._send = send
        self.video = validate_video(video)
        self.adx_rate = validate_adx_rate(ADX_RATES[self.video][-1] if adx_rate is None else adx_rate)
        self.strict = bool(strict)
        self._has_original_limits = strict or not is_built_in
        self._samples: list[Sample] = []
        self._rings: dict[bool, Sample] = {}  # the entries of the streams, keyed by whether the stream is ADX
        self._loops: set[Sample] = set()  # the loops that are playing, which is known because only a call stops one

    @property
    def free_bytes(self) -> int:
        """The bytes of sound RAM that are free for samples, out of 473,048."""
        return SAMPLE_RAM.stop - (self._samples[-1].end_address if self._samples else SAMPLE_RAM.start)

    def load(self, file: FilePath | bytes, *, rate: int | None = None, bits: int = 16) -> Sample:
        """Loads a sound into sound RAM.

        Args:
            file: The path or bytes of a WAV, a mono ADX, or headerless PCM (signed, mono and big-endian). A WAV is
                mixed down to mono.
            rate: The sample rate of headerless PCM, 1,000 to 88,000 Hz. Other files state their own.
            bits: The sample size of headerless PCM, 8 or 16.

        Returns:
            The handle to pass to `play`.

        Raises:
            ArgumentError: `rate` or `bits` is invalid, or `rate` is missing for headerless PCM.
            FileError: The file is unreadable, empty or malformed.
            LimitError: The sound exceeds 65,535 PCM samples or ADX frames, the driver does not support its rate, or
                sound RAM or the table of 93 sounds is full.
        """
        with files.open_file(file) as reader:
            layout = self._probe_sample(reader, rate, bits)
            size = self._get_padded_adx_frames(layout) if layout.adx else layout.sample_count
            if size > MAX_SIZE:
                raise LimitError(f"has {layout.sample_count:,} samples, more than a slot can play; stream it")
            data = files.read_samples(reader, layout)
            if layout.adx:
                data = data.ljust(size * FRAME_BYTES, b"\0")
            elif not self.strict and size < MAX_SIZE and len(data) + len(data) // size <= self.free_bytes:
                # Both drivers end a sound one sample early. Repeating the last one suits every playback mode.
                data, size = data + data[-(len(data) // size) :], size + 1
            sample = self._allocate_sample(layout, len(_pack_preamble(layout)) + len(data))
        self._send_load(sample, layout, len(_pack_preamble(layout)) + len(data), data, size)
        return sample

    def play(self, sample: Sample, control: Control = Control.SEMI, volume: int = 7, pan: int | None = None) -> None:
        """Starts a sound. If no slot is free, the sound waits for one.

        Args:
            sample: A handle from `load`.
            control: The playback mode. ADX supports SEMI, PROTECTED, INSTANCED and FORWARD_LOOP.
            volume: 0 (silent) to 7, in 6 dB steps.
            pan: -15 (left) to 15 (right). None keeps the sound's previous pan, which is initially 0.

        Raises:
            ArgumentError: A value is out of range, or `sample` is a stream or is no longer loaded.
            LimitError: With `strict` or sdrv.bin, the call exceeds a limit of the original driver.
        """
        self._validate_sample(sample)
        if control not in list(Control):
            raise ArgumentError(f"control must be a Control, not {control!r}")
        control, volume = Control(control), validate_integer("volume", volume, 0, 7)
        encoded_pan = None if pan is None else _encode_pan(pan)
        if sample.encoding == Encoding.ADX and control not in ADX_CONTROLS:
            raise ArgumentError(f"ADX cannot play as {control.name}")
        if control == Control.INSTANCED and self._has_original_limits:
            raise LimitError("the original driver has no instances; load the sound once for each simultaneous use")
        self._reserve_playback(sample, sample.encoding, sample.rate, control > 0)
        if encoded_pan is not None:
            self._send("change", sample.index, None, encoded_pan)
        self._send("play", sample.index, int(control), volume)

    def change(self, sample: Sample, *, volume: int | None = None, pan: int | None = None) -> None:
        """Changes the volume or pan of a sound or a stream.

        Args:
            sample: A handle from `load` or `stream`.
            volume: 0 (silent) to 7, in 6 dB steps. None leaves it unchanged.
            pan: -15 (left) to 15 (right). None leaves it unchanged.

        Raises:
            ArgumentError: A value is out of range, or `sample` is no longer loaded.
        """
        self._validate_sample(sample, is_stream_allowed=True)
        level = None if volume is None else validate_integer("volume", volume, 0, 7)
        self._send("change", sample.index, level, None if pan is None else _encode_pan(pan))

    def cease(self, sample: Sample) -> None:
        """Stops a loop or a stream, or mutes a one-shot sound. A VOLATILE sound is not affected.

        Args:
            sample: A handle from `load` or `stream`.

        Raises:
            ArgumentError: `sample` is no longer loaded.
        """
        self._validate_sample(sample, is_stream_allowed=True)
        self._loops.discard(sample)
        self._send("cease", sample.index)

    def reset(self, keep: Sample | None = None) -> None:
        """Stops and frees every sound that was loaded, or first streamed, after `keep`.

        Args:
            keep: The last sound to keep. None frees all sounds.

        Raises:
            ArgumentError: `keep` is no longer loaded.
        """
        if keep is not None:
            self._validate_sample(keep, is_stream_allowed=True)
        first = keep.index + 1 if keep else 0
        del self._samples[first:]
        self._rings = {is_adx: ring for is_adx, ring in self._rings.items() if ring.index < first}
        self._loops = {sample for sample in self._loops if sample.index < first}
        self._send("forget", first)

    def set_master_volume(self, volume: int) -> None:
        """Sets the SCSP's master volume, which is initially 15.

        Args:
            volume: 0 (silent) to 15, in steps of about 3 dB.

        Raises:
            ArgumentError: `volume` is out of range.
        """
        self._send("master", validate_integer("the master volume", volume, 0, 15))

    def stream(
        self,
        file: FilePath,
        *,
        rate: int | None = None,
        bits: int = 16,
        volume: int = 7,
        pan: int = 0,
        loop: bool = False,
    ) -> Sample:
        """Plays a mono file of any length while reading it.

        One PCM stream and one ADX stream can play at a time. A new stream replaces the previous one of its type.

        Args:
            file: The path of an 8-bit or 16-bit mono WAV, a mono ADX, or headerless PCM as for `load`.
            rate: The sample rate of headerless PCM, 1,000 to 88,000 Hz.
            bits: The sample size of headerless PCM, 8 or 16.
            volume: 0 (silent) to 7, in 6 dB steps.
            pan: -15 (left) to 15 (right).
            loop: Whether to repeat the file until `cease`.

        Returns:
            A handle for `change` and `cease`.

        Raises:
            ArgumentError: A value is out of range, or `file` is not a path.
            FileError: The file is unreadable, empty, or not in a supported encoding.
            LimitError: The driver does not support its rate, or has no capacity for it.
        """
        volume, pan = validate_integer("volume", volume, 0, 7), _encode_pan(pan)
        with files.open_file(self._validate_path(file)) as reader:
            layout = self._probe_sample(reader, rate, bits)
            if layout.channels > 1 or layout.conversion == "decode":
                raise FileError("a WAV must be mono PCM of 8 or 16 bits to be streamed")
            is_adx = layout.encoding == Encoding.ADX
            allocated_bytes = (
                PREAMBLE.size + protocol.ADX_RING_FRAMES * FRAME_BYTES if is_adx else 2 * (PCM_RING_SAMPLES + 1)
            )
            previous_ring = self._rings.get(is_adx)
            self._reserve_playback(previous_ring, layout.encoding, layout.rate, False)
            ring = (
                Sample(previous_ring.index, layout.encoding, layout.rate, previous_ring.end_address)
                if previous_ring
                else self._allocate_sample(layout, allocated_bytes)
            )
        self._rings[is_adx] = self._samples[ring.index] = ring
        if loop:
            self._loops.add(ring)
        self._send_load(ring, layout, allocated_bytes, b"", MAX_SIZE if is_adx else PCM_RING_SAMPLES + 1)
        self._send("stream", ring.index, self._encode_region(file, layout, loop), volume, pan)
        return ring

    def play_cd(self, file: FilePath, *, track: int | None = None, loop: bool = False) -> None:
        """Plays a file through the SCSP's CD inputs.

        Args:
            file: The path of a cue sheet, a 16-bit stereo WAV at 44,100 Hz, or a .bin, .cdda or .raw file of headerless
                little-endian frames.
            track: The track of a cue sheet, 1 to 99. The default is its first audio track.
            loop: Whether to repeat the audio until `stop_cd`.

        Raises:
            ArgumentError: `track` is invalid, or `file` is not a path.
            FileError: The file is unreadable or is not CD audio.
        """
        if track is not None or os.fspath(self._validate_path(file)).lower().endswith(".cue"):
            path, layout = files.probe_cue_track(
                file, None if track is None else validate_integer("track", track, 1, 99)
            )
            file = os.fsdecode(path)
        else:
            with files.open_file(file) as reader:
                layout = files.probe_cd_audio(reader, file)
        self._send("cd", self._encode_region(file, layout, loop))

    def stop_cd(self) -> None:
        """Stops the CD audio. It does nothing if none is playing."""
        self._send("cd", None)

    def set_cd_volume(self, left: int, right: int | None = None) -> None:
        """Sets the volume of each CD channel, which is initially 7.

        Args:
            left: The volume of the left channel, 0 (silent) to 7, in 6 dB steps.
            right: The volume of the right channel. The default is `left`.

        Raises:
            ArgumentError: A value is out of range.
        """
        self._send(
            "cd_volume",
            *(validate_integer("volume", volume, 0, 7) for volume in (left, left if right is None else right)),
        )

    def set_cd_pan(self, left: int = -15, right: int = 15) -> None:
        """Sets the stereo position of each CD channel.

        Args:
            left: The pan of the left channel, -15 (left) to 15 (right).
            right: The pan of the right channel, in the same range.

        Raises:
            ArgumentError: A value is out of range.
        """
        self._send("cd_pan", _encode_pan(left), _encode_pan(right))

    @staticmethod
    def _validate_path(file: FilePath) -> FilePath:
        if not isinstance(file, str | os.PathLike):
            raise ArgumentError(f"the file is read during playback, so give a file's path, not {type(file).__name__}")
        return file

    @staticmethod
    def _encode_region(file: FilePath, layout: FileLayout, loop: bool) -> list[object]:
        return [os.fsencode(os.path.abspath(file)), layout.offset, layout.size, layout.conversion, bool(loop)]

    def _validate_sample(self, sample: Sample, *, is_stream_allowed: bool = False) -> None:
        if sample not in self._samples:
            raise ArgumentError(f"{sample!r} is not loaded: it was reset or replaced, or belongs to another Ponesound")
        if not is_stream_allowed and sample in self._rings.values():
            raise ArgumentError("sample is a stream; call stream() to play it again")

    def _get_bytes_per_vblank(self, encoding: Encoding, rate: int) -> int:
        return protocol.get_bytes_per_vblank(rate, encoding, self.video)

    def _probe_sample(self, reader: BinaryIO, rate: int | None, bits: int) -> FileLayout:
        if bits not in (8, 16):
            raise ArgumentError(f"bits must be 8 or 16, not {bits!r}")
        layout = files.probe_sample(
            reader, None if rate is None else validate_integer("rate", rate, RATES[0], RATES[-1]), int(bits)
        )
        if layout.rate not in RATES:
            raise LimitError(f"its rate is {layout.rate:,} Hz, and Ponésound plays {RATES[0]:,} to {RATES[-1]:,}")
        if (
            layout.adx
            and self._has_original_limits
            and not protocol.get_adx_buffer_units(self._get_bytes_per_vblank(Encoding.ADX, layout.rate))
        ):
            rates = ", ".join(map(str, ADX_RATES[self.video]))
            raise LimitError(f"the original driver cannot play ADX at {layout.rate} Hz; under {self.video} use {rates}")
        if layout.adx and self.strict and layout.rate != self.adx_rate:
            raise LimitError(f"ADX at {layout.rate} Hz sounds wrong on a console whose adx_rate is {self.adx_rate}")
        return layout

    def _get_work_size(self, layout: FileLayout, frames: int) -> int:
        return min(
            protocol.get_adx_work_size(self._get_bytes_per_vblank(layout.encoding, layout.rate)),
            2 * FRAME_SAMPLES * frames,
        )

    def _get_padded_adx_frames(self, layout: FileLayout) -> int:
        """Returns the ADX frame count.

        Unless `strict`, it includes enough silence to absorb the original driver's early or late end.
        """
        frames, bytes_per_vblank = layout.size // FRAME_BYTES, self._get_bytes_per_vblank(Encoding.ADX, layout.rate)
        while not self.strict and protocol.get_adx_buffer_units(bytes_per_vblank) and frames <= MAX_SIZE:
            played = (
                protocol.get_adx_duration_vblanks(frames, bytes_per_vblank, self._get_work_size(layout, frames))
                * bytes_per_vblank
                // 2
            )
            if layout.sample_count + bytes_per_vblank // 2 <= played <= frames * FRAME_SAMPLES:
                break
            frames += 1
        return frames

    def _allocate_sample(self, layout: FileLayout, size: int) -> Sample:
        if len(self._samples) == TABLE_SIZE:
            raise LimitError(f"the driver's table is full: it holds {TABLE_SIZE} sounds; reset() frees them")
        if size > self.free_bytes:
            raise LimitError(f"sound RAM is full: this needs {size:,} bytes and {self.free_bytes:,} are free")
        end_address = SAMPLE_RAM.stop - self.free_bytes + size + -size % 4
        self._samples.append(Sample(len(self._samples), layout.encoding, layout.rate, end_address))
        return self._samples[-1]

    def _send_load(self, sample: Sample, layout: FileLayout, allocated_bytes: int, data: bytes, size: int) -> None:
        bytes_per_vblank, preamble = self._get_bytes_per_vblank(layout.encoding, layout.rate), _pack_preamble(layout)
        work_size = self._get_work_size(layout, size) if layout.adx else SEARCH_SENTINEL
        fields = [int(layout.encoding), size, protocol.encode_pitch(layout.rate), bytes_per_vblank, work_size]
        self._send(
            "load",
            sample.index,
            sample.end_address - allocated_bytes - -allocated_bytes % 4,
            preamble + data,
            len(preamble),
            fields,
        )

    def _reserve_playback(self, sample: Sample | None, encoding: Encoding, rate: int, is_looping: bool) -> None:
        """Records that `sample` starts.

        Raises LimitError if the playing loops leave the original driver no capacity.
        """
        other_loops = self._loops - {sample}
        if self.strict and len(other_loops) >= AVAILABLE_SLOT_COUNT:
            raise LimitError(f"all {AVAILABLE_SLOT_COUNT} slots are held by loops")
        rates = [rate, *(other.rate for other in other_loops if other.encoding == Encoding.ADX)]
        units = sum(
            protocol.get_adx_buffer_units(self._get_bytes_per_vblank(Encoding.ADX, adx_rate)) for adx_rate in rates
        )
        if self._has_original_limits and encoding == Encoding.ADX and units > protocol.ADX_BUFFER_UNITS:
            raise LimitError(f"the original driver cannot play ADX at {' and '.join(map(str, rates))} Hz at once")
        self._loops = other_loops | {sample} if sample and is_looping else other_loops
