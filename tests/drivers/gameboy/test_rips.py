"""Real GBS files, from gameboy/gbs. Beside each, a .sameboy file holds SameBoy's first 20 s as 48 kHz s16le."""

import numpy as np

from chiplane.drivers import registry
from tests.drivers.gameboy.harness import RATE, create_machine, render_samples
from tests.peers.libgme import Libgme
from tests.peers.spectrogram import compute_similarity


def test_each_matches_sameboy_at_least_as_well_as_libgme_does(third_party_directory):
    files = sorted((third_party_directory / "gameboy/gbs").glob("*.gbs"))
    assert files
    for file in files:
        data, track = file.read_bytes(), registry.load_path(file).first_track
        sameboy = np.fromfile(file.with_suffix(".sameboy"), "<i2").reshape(-1, 2)
        output, libgme = render_samples(create_machine(data, track=track), 20), Libgme(data, track).render(20 * RATE)
        assert compute_similarity(output, sameboy) >= compute_similarity(libgme, sameboy), file.name


def test_a_real_driver_layers_effects_without_stealing(third_party_directory):
    """Battleship's init starts effects, from track 8 on, over whatever music is playing."""
    (file,) = (third_party_directory / "gameboy/gbs").glob("*Battleship*.gbs")

    def render_case(cue, stealing):
        machine = create_machine(file.read_bytes(), stealing=stealing)
        if cue:
            machine.send(2 * RATE, "cue", cue)
        return render_samples(machine, 4)

    for effect in (9, 12):
        music, stolen, layered = render_case(None, True), render_case(effect, True), render_case(effect, False)
        alone = render_samples(create_machine(file.read_bytes(), track=effect), 2)
        assert (
            compute_similarity((layered - music)[2 * RATE :], alone)
            > 0.98
            > compute_similarity((stolen - music)[2 * RATE :], alone)
        )
