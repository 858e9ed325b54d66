"""Renders a sound, its stems or a scene offline."""

__lazy_modules__ = [
    "chiplane.api.scenes.demo",
    "chiplane.tools.scene_end",
    "chiplane.tools.encoding",
    "chiplane.tools.stems",
]

import sys
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from chiplane.api.assets.channels import get_muted_channels
from chiplane.api.assets.library import AudioId
from chiplane.api.playback.system import AudioSystem
from chiplane.api.playback.voice import Voice
from chiplane.api.scenes.demo import load_scene_or_demo
from chiplane.tools.encoding import FrameWriter, open_output
from chiplane.tools.end_policy import EndPolicy, choose_end_policy
from chiplane.tools.scene_end import schedule_scene_end
from chiplane.tools.stems import StemWriter

BYTES_PER_FRAME = 4
TRAILING_SILENCE_SECONDS = 0.25  # what remains after the silence that ended a sound is trimmed


class PlaybackOptions(Struct, frozen=True):
    """The options --rate, --seconds, --fade, --loop, --mute and --solo."""

    rate: int = 48_000
    seconds: float | None = None
    fade_seconds: float | None = None
    loop: bool = False
    muted_channels: tuple[str, ...] = ()
    solo_channels: tuple[str, ...] = ()


def _render_to_outputs(
    outputs: Sequence[tuple[AudioSystem, FrameWriter]],
    voices: Sequence[Voice],
    policy: EndPolicy,
    before_block: Callable[[], None] = lambda: None,
) -> None:
    """Renders all systems in blocks of one second. `voices`, which play on the first system, determine the end.

    Blocks are written with a delay, so that trailing silence can still be trimmed.
    """
    audio = outputs[0][0]
    duration_frames = None if policy.duration_seconds is None else round(policy.duration_seconds * audio.rate)
    end_frame = duration_frames if policy.is_exact and duration_frames is not None else sys.maxsize
    silence_seconds = policy.silence_timeout_seconds or TRAILING_SILENCE_SECONDS
    trim_frames = round((silence_seconds - TRAILING_SILENCE_SECONDS) * audio.rate)
    pending_blocks: deque[list[bytearray]] = deque()  # each item has one block for each output
    written_frames = 0
    while audio.frame < end_frame:
        before_block()
        pending_blocks.append([bytearray(BYTES_PER_FRAME * min(audio.rate, end_frame - audio.frame)) for _ in outputs])
        for (system, _), block in zip(outputs, pending_blocks[-1], strict=True):
            system.render_into(block)
        if not policy.is_exact and not audio.is_playing:
            end_frame = max((voice.ended_at or 0 for voice in voices), default=0)
            if duration_frames is None or end_frame < duration_frames:
                end_frame = max(end_frame - trim_frames, min(end_frame, round(TRAILING_SILENCE_SECONDS * audio.rate)))
        while pending_blocks:
            block_frames = len(pending_blocks[0][0]) // BYTES_PER_FRAME
            if audio.frame < end_frame and written_frames + block_frames > audio.frame - trim_frames:
                break
            frame_count = max(0, min(block_frames, end_frame - written_frames))
            for (_, write_frames), block in zip(outputs, pending_blocks.popleft(), strict=True):
                write_frames(memoryview(block)[: BYTES_PER_FRAME * frame_count])
            written_frames += frame_count


def render_sound(
    sound: AudioId,
    options: PlaybackOptions,
    write_mix: FrameWriter,
    stem_writers: Mapping[str, FrameWriter] | None = None,
) -> None:
    """Renders the mix and, from the same machine, each stem that `stem_writers` names.

    Every output ends where the sound would end with no channel muted. Stems are never muted. A mix with muted channels
    therefore needs a machine of its own if there are stems, or if silence may end the sound.
    """
    policy = choose_end_policy(sound, options.seconds, options.fade_seconds, options.loop)
    muted_channels = get_muted_channels(sound, options.muted_channels, options.solo_channels)
    needs_unmuted_voice = muted_channels and (policy.silence_timeout_seconds or stem_writers)
    with ExitStack() as stack:

        def open_system() -> AudioSystem:
            return stack.enter_context(AudioSystem.offline(rate=options.rate, cores=1))

        stems = StemWriter(sound, policy, open_system(), stem_writers) if stem_writers else None

        def write_frames(frames: memoryview) -> None:
            write_mix(frames)
            if stems:
                stems.write_frames(len(frames) // BYTES_PER_FRAME)

        audio = open_system()
        voice = mix_voice = policy.play_sound(audio, sound, stems.handle_event if stems else None)
        if stems:
            voice.capture_stems()
        outputs: list[tuple[AudioSystem, FrameWriter]] = [(audio, write_frames)]
        if needs_unmuted_voice:
            muted_audio = open_system()
            mix_voice = replace(policy, silence_timeout_seconds=None).play_sound(muted_audio, sound)
            outputs = [(audio, lambda frames: None), (muted_audio, write_frames)]
        mix_voice.mute(*muted_channels)
        _render_to_outputs(outputs, [voice], policy)


def render_scene(file: Path | None, output: Path, options: PlaybackOptions) -> None:
    """Renders the scene in `file`, or the demo if `file` is None.

    Without `options.seconds`, the output ends with the last voice.
    """
    scene, player_class = load_scene_or_demo(file)
    with (
        open_output(output, options.rate, {}, scene.input_paths) as write_frames,
        AudioSystem.offline(rate=options.rate) as audio,
    ):
        player = player_class(audio, scene)
        voices = audio.voices
        if options.seconds is None:
            policy = EndPolicy()
            schedule_scene_end(scene, player, options.fade_seconds)
        else:
            policy = EndPolicy(options.seconds, options.fade_seconds or 0.0, is_exact=True)
            for voice in voices if options.fade_seconds else ():
                policy.schedule_stop(voice, options.rate)
        _render_to_outputs([(audio, write_frames)], voices, policy, player.schedule_changes)
