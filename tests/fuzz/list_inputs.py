"""Generates mutated playlists and banks. Each generator returns files by name, the input first."""

import io
import json
import zipfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import chiplane
from chiplane.api.assets import library
from chiplane.gameboy import Image
from tests.api.assets.test_bank_drivers import read_members, register_song_driver, write_song
from tests.fuzz.console_inputs import GBS_SEEDS
from tests.fuzz.mutations import JSON_VALUES, mutate_bytes, mutate_json, mutate_text
from tests.fuzz.sampled_inputs import WAV

PLAYLISTS = [
    b"# @TITLE Album\n# Composer: Somebody\nalbum.gbs::GBS,0,One\\, two,1:02.5,,3\nalbum.gbs::GBS,$01,Two,,0:30-,5,2\n",
    b"#EXTM3U\n#EXTINF:12,One\none.wav\nfile:one%2Ewav\n.\\ALBUM.GBS\nnested.m3u\n",
]
PLAYLIST_EXTRA_LINES = (
    b"album.m3u",
    b"nested.m3u",
    b"missing.wav",
    b".",
    b"file://[",
    b"file:%00.m3u",
    b"one.wav,1",
    b"album.gbs,2,,5",
)


def generate_m3u(random):
    """The input is the playlist, or the GBS file whose loader reads the playlists in its directory."""
    files = {
        random.choice(("album.m3u", "other.m3u8")): mutate_text(random, random.choice(PLAYLISTS), PLAYLIST_EXTRA_LINES),
        "album.gbs": GBS_SEEDS[1],
        "nested.m3u": b"one.wav\n",
        "one.wav": WAV,
    }
    return {"album.gbs": files["album.gbs"], **files} if random.random() < 0.2 else files


BANK_PATH = Path(__file__).parents[1] / "released/data/bank/game.bank"  # it has a sound of most formats
OPTION_NAMES = ("model", "stealing", "press", "profile", "stream_above", "offset", "truncate", "remove_voice", "calls")
OPTION_NAMES += ("sample_rate", "channels", "encoding", "video", "adx_rate", "strict", "trace", "timing")
BANK_VALUES = ("gbs", "gb", "vgm", "asm", "sm83", "ssf", "wav", "raw", "cue", "wasm4", "gb-driver", "ponesound", "sfx")
BANK_VALUES += ("sounds/0", "bank.json", "copied.wav", "input.bank", {"$bytes": "00"}, ["x@1"], [["play", 0]], [[]])


@cache
def read_released_bank():
    """Returns the members of a bank of version 1, and the files that it refers to."""
    return read_members(BANK_PATH), {"copied.wav": WAV, "effects/nested.wav": WAV}


@cache
def build_driver_bank():
    """Returns the members of a bank of version 2, and the driver image that it refers to."""
    with TemporaryDirectory() as name:
        directory, known_numbers = Path(name), set(library.sounds_by_number)
        song = write_song(directory / "song.asm")
        register_song_driver(directory, Image(song, 0x4000, "load_from_path"))
        (sound,) = (sound for number, sound in library.sounds_by_number.items() if number not in known_numbers)
        chiplane.save_bank(directory / "game.bank", [sound])
        chiplane.unregister(sound)
        return read_members(directory / "game.bank"), {song.name: song.read_bytes()}


def generate_bank(random):
    seed_members, files = build_driver_bank() if random.random() < 0.2 else read_released_bank()
    index = json.loads(seed_members["bank.json"])
    entry, *_ = index["sounds"] = random.sample(index["sounds"], random.randint(1, min(2, len(index["sounds"]))))
    members = {sound["member"]: seed_members[sound["member"]] for sound in index["sounds"] if "member" in sound}
    layer = random.choice(("archive", "text", "index", "index", "option", "member", "member"))
    if layer == "index":
        index = mutate_json(random, index, BANK_VALUES)
    elif layer == "option":
        name = random.choice(random.choice((list(entry["options"]) or OPTION_NAMES, OPTION_NAMES)))
        entry["options"][name] = random.choice(JSON_VALUES + BANK_VALUES)
    elif layer == "member" and "member" in entry:
        data = members[entry["member"]]
        offset = random.choice((0, max(0, len(data) - 64)))  # a packed driver's parameters follow its ROM
        members[entry["member"]] = data[:offset] + mutate_bytes(random, data[offset:])
    text = json.dumps(index, indent=1).encode()
    members["bank.json"] = mutate_text(random, text) if layer == "text" else text
    stream, method = io.BytesIO(), random.choice((zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED))
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    data = stream.getvalue()
    if layer == "archive":  # the central directory is at the end
        offset = random.choice((0, data.index(b"PK\1\2")))
        data = data[:offset] + mutate_bytes(random, data[offset:])
    return {"input.bank": data, **files}
