"""The ZeroMQ sockets that carry messages. Their addresses are files in the system's runtime directory."""

import zmq
import zmq.backend

type Socket = zmq.Socket[bytes]
type Context = zmq.Context[Socket]

# Plain integers, which are cheaper to use than pyzmq's enumerations.
SEND_MORE, EVENTS, READABLE, DESCRIPTOR = int(zmq.SNDMORE), int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.FD)
DEALER, SNDHWM, IDENTITY = int(zmq.DEALER), int(zmq.SNDHWM), int(zmq.IDENTITY)


def open_socket(context: Context, socket_type: int) -> Socket:
    """The send queue is unbounded unless the caller sets a bound: each side sends in proportion to its voices."""
    socket = context.socket(socket_type)
    socket.linger = socket.sndhwm = 0
    socket.reconnect_ivl = 5
    socket.backlog = 1024
    return socket


def connect_to_supervisor(address: str, actor_id: int) -> zmq.backend.Socket:
    """Uses pyzmq's backend directly, because its Python layer would copy 0.4 MB of pages into each machine process."""
    socket = zmq.backend.Socket(zmq.backend.Context(), DEALER)
    socket.set(SNDHWM, 0)
    socket.set(IDENTITY, b"%d" % actor_id)
    socket.connect(address)
    return socket


def wait_for_message(socket: zmq.backend.Socket, timeout_ms: int) -> bool:
    """Returns whether a message arrived within `timeout_ms`; -1 waits indefinitely."""
    return bool(zmq.backend.zmq_poll([(socket, READABLE)], timeout_ms))


def has_message(socket: zmq.backend.Socket) -> bool:
    """Returns whether a message can be read. It also re-arms the socket's descriptor, which is edge-triggered."""
    return bool(int(socket.get(EVENTS)) & READABLE)
