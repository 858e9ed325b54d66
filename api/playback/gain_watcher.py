"""Follows the gain that the mixer applies to a voice, for an output that does not pass through the mixer."""

import threading
from collections.abc import Callable

from chiplane.api.playback.voice_state import VoiceState

POLL_INTERVAL_SECONDS = 0.005


class GainWatcher:
    """Calls `on_change` with the product of the voice's gains, levels, fades and ducking, which is 0 in a pause.

    A live system is polled, and calls it on the callback thread. An offline one calls it after each command and render.
    """

    def __init__(self, state: VoiceState, on_change: Callable[[float], object]) -> None:
        self._state, self._on_change = state, on_change
        self._gain = 1.0
        self._is_closed = threading.Event()
        if state.session.is_live:
            threading.Thread(target=self._poll_gain, name="chiplane-gain", daemon=True).start()
        else:
            state.session.gain_watchers.append(self.update_gain)
            self.update_gain()

    def update_gain(self) -> None:
        """Calls `on_change` now if the gain has changed."""
        gain = self._read_gain()
        if gain != self._gain and not self._is_closed.is_set():
            self._gain = gain
            self._on_change(gain)

    def close(self) -> None:
        self._is_closed.set()
        if self.update_gain in self._state.session.gain_watchers:
            self._state.session.gain_watchers.remove(self.update_gain)

    def _read_gain(self) -> float:
        backend = self._state.session.backend
        gain = backend.memory.mixer.get_voice_gain(self._state.slot, self._state.id) if backend else None
        return self._gain if gain is None else gain

    def _poll_gain(self) -> None:
        while not self._is_closed.wait(POLL_INTERVAL_SECONDS) and self._state.session.backend:
            if self._read_gain() != self._gain:
                self._state.session.queue_callback(self.update_gain)
