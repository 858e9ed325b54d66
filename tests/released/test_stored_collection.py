"""The collection that `write_collection` in fixture_recipe.py wrote."""

import json

import pytest
from numpy.testing import assert_array_equal

import chiplane
from chiplane.sampled import Collection

from .helpers import FIXTURE_RATE, make_ramp, run_cli, to_stereo

EXPECTED_CONTENT = [
    (1, "Racing, 'final'", [(4, "song 4"), (1, "song 1"), (3, "Überholen 🏁")]),
    (3, "Café 音楽", [(6, "song 6")]),
    (4, "Soundtrack 1", []),
]


@pytest.fixture
def collection(data_directory):
    return Collection(data_directory / "collection")


def test_soundtracks_and_songs_keep_their_ids_names_and_order(collection):
    assert [
        (soundtrack.id, soundtrack.name, [(song.id, song.name) for song in collection.songs(soundtrack.id)])
        for soundtrack in collection.soundtracks()
    ] == EXPECTED_CONTENT


def test_the_list_command_prints_the_same_content(data_directory):
    listing = json.loads(run_cli("collection", "--folder", data_directory / "collection", "list", "--json"))
    assert [
        (soundtrack["id"], soundtrack["name"], [(song["id"], song["name"]) for song in soundtrack["songs"]])
        for soundtrack in listing
    ] == EXPECTED_CONTENT
    assert [song["seconds"] for song in listing[0]["songs"]] == pytest.approx([0.1, 0.025, 0.075])


@pytest.mark.parametrize("song_id", [1, 3, 4, 6])
def test_a_song_keeps_every_sample(collection, song_id):
    expected = to_stereo(make_ramp(song_id, 200 * song_id))
    assert collection.song(song_id).url == f"st:{song_id}"
    with chiplane.AudioSystem.offline(rate=FIXTURE_RATE) as audio:
        clip = chiplane.AudioClip(audio, f"st:{song_id}", collection=collection)
        clip.play()
        assert clip.length == pytest.approx(len(expected) / FIXTURE_RATE)
        assert_array_equal(audio.render(frames=len(expected)), expected)


def test_deleted_ids_stay_deleted_and_are_not_reused(collection, data_directory):
    for song_id in (2, 5, 7):
        with pytest.raises(chiplane.ArgumentError):
            collection.song(song_id)
    assert collection.add_soundtrack("New") == 6
    collection.add_to_copy_list(data_directory / "sources/ramp.wav")
    copy = collection.start_copy(1)
    copy.wait()
    assert (copy.done, copy.cancelled, copy.error, copy.progress, copy.songs) == (True, False, None, 1, [8])
    assert [song.id for song in Collection(data_directory / "collection").songs(1)] == [4, 1, 3, 8]
