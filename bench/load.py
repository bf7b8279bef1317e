"""Many HTTP clients at once. They share the cores with the server, so they use bare sockets and one thread."""

import json
import select
import socket
import time
from collections.abc import Generator, Iterable

from .board import Server
from .timing import Failure, check

CLIENTS = 32

#: Yields each request, and is sent the body of its reply.
Client = Generator[bytes, bytes, None]


def post(path: bytes, token: bytes, body: bytes) -> bytes:
    head = b"POST /api/board%b HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %b\r\nContent-Length: %d\r\n\r\n%b"
    return head % (path, token, len(body), body)


def drive(server: Server, clients: Iterable[Client]) -> float:
    """Runs each client to its end on a connection of its own, and gives the seconds that took."""
    connected = [(socket.create_connection(server.address), client) for client in clients]
    busy, start = {}, time.perf_counter()
    with select.epoll() as poll:
        for connection, client in connected:
            busy[connection.fileno()] = connection, client
            poll.register(connection, select.EPOLLIN)
            connection.sendall(next(client))
        while busy:
            ready = poll.poll(120)
            check(ready, "the server stopped answering")
            for number, _ in ready:
                connection, client = busy[number]
                try:
                    connection.sendall(client.send(read_reply(connection)))
                except StopIteration:
                    busy.pop(number)[0].close()
    return time.perf_counter() - start


def read_reply(connection: socket.socket) -> bytes:
    reply = b""
    while piece := connection.recv(16384):
        reply += piece
        head, blank_line, body = reply.partition(b"\r\n\r\n")
        length = head.partition(b"content-length: ")[2].partition(b"\r")[0]
        if blank_line and len(body) == int(length or 0):
            if not head.startswith(b"HTTP/1.1 2"):
                raise Failure(f"the server answered {reply!r}")
            return body
    raise Failure("the server hung up")


def post_all(server: Server, path: str, bodies: list[dict[str, object]]) -> float:
    """Posts each of the bodies as the owner."""
    requests = [post(path.encode(), server.token.encode(), json.dumps(body).encode()) for body in bodies]

    def client(share: list[bytes]) -> Client:
        while share:
            yield share.pop()

    return drive(server, (client(requests[first::CLIENTS]) for first in range(min(CLIENTS, len(requests)))))
