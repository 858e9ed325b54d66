"""Selects the output profile: the preferred one, or the next one whose output is available."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from chiplane.api.consoles.wasm4.outputs import BeepOutput, MidiOutput, MidiPort, ToneOutput
from chiplane.base.errors import ChiplaneError, DeviceError

PROFILES = ("stream", "wav", "midi", "tones", "silence")  # In fallback order.


class Status(NamedTuple):
    """The output profile of a `Console`.

    Attributes:
        preferred: The name of the requested profile.
        active: The name of the profile that is playing.
        reason: Why each profile before the active one is unavailable, or None if the preferred one is active.
    """

    preferred: str
    active: str
    reason: str | None


class ProfileSelector:
    """Opens the output of the first available profile, starting from `preferred`.

    Attributes:
        output: The receiver of the tones, or None if the machine plays to the system's sink.
        machine_profile: The profile that the machine renders. If only the sink is unavailable, the machine renders
            normally, so that it becomes audible when a sink appears.
    """

    def __init__(
        self,
        preferred: str,
        sink_error: str | None,
        midi_file: Path | None,
        midi_port: str | MidiPort | None,
        beep: Callable[[float, float, float], object] | None,
    ) -> None:
        self._fallback_order = PROFILES[PROFILES.index(preferred) :]
        self._errors: dict[str, str] = {}
        self._sink_profiles: list[str] = []  # The profiles tried so far that need the sink.
        self.output: ToneOutput | None = None
        for profile in self._fallback_order[:-1]:
            if profile == "midi":
                try:
                    if midi_file is None and midi_port is None:
                        raise DeviceError("no midi_file or midi_port was given")
                    self.output = MidiOutput(midi_file, midi_port)
                except ChiplaneError as error:
                    self._errors[profile] = str(error)
            elif profile == "tones" and beep:
                self.output = BeepOutput(beep)
            else:
                self._sink_profiles.append(profile)
            if self.output or (self._sink_profiles and not sink_error):
                break
        self.machine_profile = self._sink_profiles[0] if self._sink_profiles and not self.output else "silence"
        if self.output:  # The choice is permanent, even if a sink becomes available.
            self._errors |= dict.fromkeys(self._sink_profiles, f"no working sink ({sink_error})")

    def get_status(self, sink_error: str | None) -> Status:
        errors = self._errors
        if sink_error and not self.output:
            errors = dict.fromkeys(self._fallback_order[:-1], f"no working sink ({sink_error})") | errors
        active = next(profile for profile in self._fallback_order if profile not in errors)
        skipped: dict[str, list[str]] = {}
        for profile in self._fallback_order[: self._fallback_order.index(active)]:
            skipped.setdefault(errors[profile], []).append(profile)
        reason = "; ".join(f"{', '.join(profiles)}: {message}" for message, profiles in skipped.items())
        return Status(self._fallback_order[0], active, reason or None)
