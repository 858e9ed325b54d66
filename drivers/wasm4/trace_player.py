"""A WASM-4 machine whose program is a list of tone calls."""

from typing import Any

import cython
from cython.cimports.chiplane.drivers.wasm4.console import TONE_WORD_COUNT
from cython.cimports.libc.stdint import uint32_t

from chiplane.drivers.state import StatePart

if not cython.compiled:
    from chiplane.drivers.machine import view_bytes
    from chiplane.drivers.wasm4.console import Console
    from chiplane.drivers.wasm4.tone import get_update_frame


@cython.final
@cython.cclass
class TracePlayer(Console):
    """Plays `data`, an array of 32-bit words in native byte order.

    The first word is the update at which the sound ends, or 0 if it never ends. Each tone call follows as its update
    and its four arguments.
    """

    def __init__(self, data: bytes, rate: int, track: int = 1, **options: Any) -> None:
        Console.__init__(self, rate, **options)
        self.data, self.word_count = data, len(data) // 4
        self.words = cython.cast(cython.pointer[uint32_t], cython.cast(cython.p_char, self.data))
        self.word_index = 1

    def run_update(self) -> cython.void:
        while (
            self.word_index + 1 + TONE_WORD_COUNT <= self.word_count
            and self.words[self.word_index] <= self.state.update_count
        ):
            self.play_tone(cython.address(self.words[self.word_index + 1]))
            self.word_index += 1 + TONE_WORD_COUNT
        if self.state.update_count and self.state.update_count == self.words[0]:
            with cython.gil:
                self.finish(get_update_frame(self.state.update_count, self.rate))

    def get_state_parts(self) -> list[StatePart]:
        return [
            *Console.get_state_parts(self),
            view_bytes(cython.address(self.word_index), cython.sizeof(self.word_index)),
        ]
