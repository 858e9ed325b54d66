"""Hosts driver.asm and drives it as a game would."""

import time
from dataclasses import dataclass
from pathlib import Path

from chiplane import AudioSystem
from chiplane.gameboy import Call, Image, Write, register_driver, slot


@dataclass
class Slots:
    row: int | None = slot("wRow", "read")
    bend: int | None = slot("wBend", signed=True)


def register_example_driver(stealing=True):
    return register_driver(
        [Image(Path(__file__).with_name("driver.asm"), 0x150)],
        init=Call("Init"),
        tick="Tick",
        play={"music": Call("PlaySong", "a"), "sfx": Write("wEffect")},
        stop=Call("Silence"),
        slots=Slots,
        stealing=stealing,
    )


if __name__ == "__main__":
    with AudioSystem() as audio:
        driver = audio.host(register_example_driver(stealing=False))
        driver.play(0)
        time.sleep(1)
        driver.play(1, "sfx")  # mixed with the music
        time.sleep(1)
        print(driver.slots())
