from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import zmq

from chiplane import AudioSystem, ChiplaneError, NullSink
from chiplane.actors.protocol.codec import encode_message
from chiplane.actors.protocol.control_messages import DoneReply, RemoveRequest, ScaleRequest, StopRequest
from chiplane.tools.live.control_socket import ControlClient, ControlServer


def handle_request(request):
    if isinstance(request, RemoveRequest):
        raise TypeError("a bug in the handler")
    return DoneReply()


@pytest.fixture
def directory(runtime_path):
    with AudioSystem(sink=NullSink()):
        yield next(runtime_path.iterdir())


@pytest.fixture
def server(directory):
    with closing(ControlServer(directory, "test", handle_request)) as server:
        yield server


def send_and_serve(server, request):
    with ThreadPoolExecutor(1) as executor:
        reply = executor.submit(ControlClient("test").send_request, request, DoneReply)
        server.serve_request(20)
        return reply.result()


def test_a_handlers_exception_is_returned_and_not_counted_as_malformed(server):
    with pytest.raises(ChiplaneError, match="a bug in the handler"):
        send_and_serve(server, RemoveRequest(b"a"))
    assert send_and_serve(server, StopRequest()) == DoneReply()
    assert server.rejected_message_count == 0


def test_malformed_requests_are_counted_and_the_server_continues(server, directory):
    stop_request = encode_message(StopRequest())
    messages = [[encode_message(ScaleRequest(b"a", "five"))], [encode_message(DoneReply())], [stop_request] * 2]
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.connect(f"ipc://{directory}/control")
        for frames in messages:
            socket.send_multipart(frames)
            server.serve_request(20)
    assert server.rejected_message_count == len(messages)
    assert send_and_serve(server, StopRequest()) == DoneReply()
