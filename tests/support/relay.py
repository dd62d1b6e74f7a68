"""A TCP relay on loopback that stands for the network between a machine and the test's own server."""

import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, target_port):
        self._target = target_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.is_down = False
        self.cut_after = None
        """Bytes that, once a client has sent them, cut its connection before the server's answer arrives."""
        self.flowing = threading.Event()
        """While this is clear, connections stay open and nothing passes."""
        self.flowing.set()
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        while self._sockets:
            with suppress(OSError), self._sockets.pop() as end:
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._sockets.append(self._listener)
        self.cut()
        self.flowing.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                if self.is_down:
                    client.close()
                    continue
                server, is_doomed = socket.create_connection(("127.0.0.1", self._target)), threading.Event()
                self._sockets += [client, server]
                for arguments in ((client, server, is_doomed, True), (server, client, is_doomed, False)):
                    threading.Thread(target=self._pass, args=arguments, daemon=True).start()

    def _pass(self, source, target, is_doomed, is_from_client):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.flowing.wait()
                if is_from_client and self.cut_after and self.cut_after in data:
                    self.cut_after = None
                    is_doomed.set()
                elif not is_from_client and is_doomed.is_set():
                    break
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
