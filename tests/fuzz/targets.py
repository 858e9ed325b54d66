"""The fuzz targets. Each input is loaded through the public interface and rendered offline."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import wasmtime

import chiplane
from chiplane.api.assets import library
from chiplane.drivers.wasm4.sandbox import ENGINE
from chiplane.tools.end_policy import choose_end_policy
from chiplane.tools.playlist import InputReader, is_playlist, register_track
from tests.fuzz import compressed_inputs, console_inputs, list_inputs, sampled_inputs

RENDER_FRAMES = 2400
MAX_PLAYLIST_ITEMS = 8


class Target(NamedTuple):
    generate_files: Callable  # (random) -> files by name, the input first
    load_sounds: Callable  # (random, path) -> sounds


def check_error(error):
    """Fails unless the message is one line, and is not the report of an internal exception."""
    assert re.fullmatch(r"[^\n]+", str(error)), f"the message is not one line: {str(error)[:300]!r}"
    assert not re.search(r"[a-z]Error\b", str(error)), f"the message reports an internal exception: {str(error)[:300]}"
    assert not isinstance(error.__cause__ or error.__context__, MemoryError), "the memory limit was reached"
    assert "ulimit" not in str(error), "the memory limit was reached"


def load_file(random, path, **options):
    if random.random() < 0.3 and len(list(path.parent.iterdir())) == 1:
        return [chiplane.upload(path.read_bytes(), "music", **options)]
    sound = chiplane.register(path, "music", **options)
    if (track_count := len(sound.sound.tracks)) > 1:
        sound = chiplane.register(path, "music", track=random.randint(1, track_count), **options)
    return [sound]


def load_sampled_file(random, path):
    return load_file(random, path, **random.choice(({}, {"stream_above": 0})))


def load_cart(random, path):
    try:
        return load_file(random, path)
    except chiplane.FileError as error:
        if "not valid WebAssembly" in str(error):
            with suppress(wasmtime.WasmtimeError):
                wasmtime.Module.validate(ENGINE, path.read_bytes())
                raise AssertionError(f"the rewriter made a valid cart invalid: {error}") from None
        raise


def load_playlist(random, path):
    if not is_playlist(path):
        return load_file(random, path)
    items = list(islice(InputReader(check_error).read_items([path]), MAX_PLAYLIST_ITEMS))
    return [register_track(item.sound, item.list_audio_tracks()[0], {}) for item in items[-2:]]


TARGETS = {
    "gbs": Target(console_inputs.generate_gbs, load_file),
    "vgm": Target(console_inputs.generate_vgm, load_file),
    "psf": Target(console_inputs.generate_psf, load_file),
    "wasm": Target(console_inputs.generate_wasm, load_cart),
    "riff": Target(sampled_inputs.generate_riff, load_sampled_file),
    "adx": Target(sampled_inputs.generate_adx, load_sampled_file),
    "ogg": Target(compressed_inputs.generate_ogg, load_sampled_file),
    "flac": Target(compressed_inputs.generate_flac, load_sampled_file),
    "mp3": Target(compressed_inputs.generate_mp3, load_sampled_file),
    "cue": Target(sampled_inputs.generate_cue, load_sampled_file),
    "m3u": Target(list_inputs.generate_m3u, load_playlist),
    "bank": Target(list_inputs.generate_bank, lambda random, path: list(chiplane.load_bank(path).values())),
}


def render_sounds(random, sounds):
    """Plays each sound as `chiplane render` does, or in a loop from another position as a game does."""
    with chiplane.AudioSystem.offline(cores=1) as audio:
        for sound in sounds:
            for seconds in (sound.length or 0, sound.song.fade):
                assert 0 <= seconds < math.inf, f"the track has a length or fade of {seconds} s"
            if random.random() < 0.5:
                choose_end_policy(sound, None, None, loop=False).play_sound(audio, sound)
            else:
                audio.play(sound, loop=True, position=random.choice((0, 0.01, 0.1)))
        audio.render(frames=RENDER_FRAMES)


def play_input(target, random, path):
    """Returns whether the input played. Raises if it neither played nor was refused with a clear ChiplaneError."""
    known_numbers = set(library.sounds_by_number)
    try:
        sounds = target.load_sounds(random, path)
        render_sounds(random, sounds)
        return bool(sounds)
    except chiplane.ChiplaneError as error:
        check_error(error)
        return False
    finally:
        for number in library.sounds_by_number.keys() - known_numbers:
            chiplane.unregister(library.sounds_by_number[number])
