"""The mixer process. One thread runs the mix loop; the main thread manages the sink, if that runs in this process."""

import os
import socket
import threading

from msgspec.msgpack import Decoder

from chiplane.actors.mixer.mix_loop import MixLoop
from chiplane.actors.mixer.sink_manager import SinkManager
from chiplane.actors.platforms import platform
from chiplane.actors.protocol import sockets
from chiplane.actors.protocol.codec import encode_message
from chiplane.actors.protocol.commands import Quit
from chiplane.actors.protocol.memory import SharedMemory
from chiplane.actors.protocol.notifications import SinkChanged
from chiplane.actors.protocol.page_ranges import MapPages
from chiplane.actors.protocol.settings import Settings
from chiplane.mixer.core import Mixer
from chiplane.mixer.latency import MixScheduler

_request_decoder = Decoder(MapPages | Quit)


def main(settings: Settings, actor_id: int) -> None:
    parent_pid = os.getppid()
    memory = SharedMemory(settings, platform.map_memory(settings.memory_handle, 0, settings.memory_bytes))
    wakeup_socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    wakeup_socket.setblocking(False)
    wakeup_socket.connect(settings.wakeup_socket_path)
    mixer = Mixer(memory.mixer)
    mixer.prepare_for_real_time()
    scheduler = MixScheduler(mixer, memory.output, settings.latency_frames)
    loop = MixLoop(settings, scheduler, wakeup_socket.fileno())
    with platform.make_new_threads_realtime():
        threading.Thread(target=loop.run, daemon=True).start()

    supervisor = sockets.connect_to_supervisor(settings.get_address("actors"), actor_id)
    sink = SinkManager(settings, loop)
    reported: SinkChanged | None = None
    while os.getppid() == parent_pid:
        if (report := SinkChanged(sink.check_sink())) != reported:
            supervisor.send(encode_message(reported := report))
        if sockets.wait_for_message(supervisor, round(1000 * sink.check_interval_seconds)):
            request = _request_decoder.decode(supervisor.recv())
            if isinstance(request, Quit):
                break
            for offset, size in request.ranges:
                memory.map_pages(offset, size)
    sink.close()
    os._exit(0)  # before the mix loop's memory is unmapped
