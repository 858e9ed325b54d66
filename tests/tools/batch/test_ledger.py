import hashlib
import os

import chiplane
from chiplane.drivers.gameboy.demo import gbs
from chiplane.tools.batch.ledger import compute_settings_hash
from chiplane.tools.rendering import PlaybackOptions


def test_the_settings_hash_covers_the_text_of_ledger_version_1(tmp_path):
    path = tmp_path / "song.gbs"
    path.write_bytes(gbs())
    (tmp_path / "song.m3u").write_text("song.gbs::GBS,0,Café,0:02,,1\n", encoding="utf-8")
    os.utime(path, ns=(5, 7))
    sound = chiplane.register(path, "music", model="dmg")
    options = PlaybackOptions(8000, 1.5, None, True, ("noise",), ())
    text = (
        f"({len(gbs())}, 7, Track(name='Caf\\xe9', length=2.0, fade=1.0), {{'title': 'T', 'artist': 'A'}}, "
        "{'model': 'dmg'}, Request(rate=8000, seconds=1.5, fade=None, loop=True, mute=('noise',), solo=()))"
    )
    expected = hashlib.sha256(text.encode() + sound.sound.standalone).hexdigest()[:16]
    assert compute_settings_hash(path, sound, {"artist": "A", "title": "T"}, options) == expected
