"""The machine commands that wait for their frame, each in the local time of its voice's group."""

import heapq
from collections.abc import Callable

from chiplane.actors.protocol.commands import SendToMachine
from chiplane.mixer.handle import MixerHandle


class MachineSchedule:
    """They wait here, and not in the machines, because a seek replaces a machine and a pause shifts its frames."""

    def __init__(self, mixer: MixerHandle) -> None:
        self._mixer = mixer
        self._heaps: dict[int, list[tuple[int, int, SendToMachine]]] = {}  # by group, of local frames and serials
        self._counts: dict[int, int] = {}  # of the waiting commands of each open voice
        self._stale_count = 0  # of the commands of closed voices that are still in the heaps
        self.waiting_count = 0

    def convert_to_local_frame(self, group_index: int, frame: int) -> int:
        """Converts the system frame of a command that has just arrived, as the mixer does."""
        time = self._mixer.get_track_time(group_index)
        return frame - (time.scheduling_delay_frames if frame > self._mixer.frame else time.delay_frames)

    def add_command(self, group_index: int, serial: int, command: SendToMachine) -> None:
        local_frame = self.convert_to_local_frame(group_index, command.frame)
        heapq.heappush(self._heaps.setdefault(group_index, []), (local_frame, serial, command))
        self._counts[command.voice_id] = self._counts.get(command.voice_id, 0) + 1
        self.waiting_count += 1

    def discard_voice(self, voice_id: int) -> None:
        """Its commands are removed once those of closed voices are the majority, which amortizes the cost."""
        count = self._counts.pop(voice_id, 0)
        self.waiting_count, self._stale_count = self.waiting_count - count, self._stale_count + count
        if self._stale_count > self.waiting_count:
            heaps = {
                group_index: sorted(entry for entry in heap if entry[2].voice_id in self._counts)
                for group_index, heap in self._heaps.items()
            }
            self._heaps, self._stale_count = {index: heap for index, heap in heaps.items() if heap}, 0

    def get_next_frame(self, recheck_frame: int) -> int | None:
        """Returns the system frame of the earliest command, counting `recheck_frame` at least in a paused group."""
        frames = []
        for group_index, heap in self._heaps.items():
            time = self._mixer.get_track_time(group_index)
            frames.append(max(heap[0][0] + time.delay_frames, recheck_frame if time.is_paused else 0))
        return min(frames, default=None)

    def send_due_commands(self, until_frame: int, send_command: Callable[[SendToMachine, int], bool]) -> None:
        """Calls `send_command(command, local_frame)` for those due by `until_frame`. False keeps the command."""
        for group_index, heap in list(self._heaps.items()):
            until_local_frame, deferred = until_frame - self._mixer.get_track_time(group_index).delay_frames, []
            while heap and heap[0][0] <= until_local_frame:
                local_frame, _, command = entry = heapq.heappop(heap)
                if command.voice_id not in self._counts:
                    self._stale_count -= 1
                elif send_command(command, local_frame):
                    self._counts[command.voice_id] -= 1
                    self.waiting_count -= 1
                else:
                    deferred.append(entry)
            for entry in deferred:
                heapq.heappush(heap, entry)
            if not heap:
                del self._heaps[group_index]
