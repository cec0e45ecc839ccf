"""A loopback proxy that delays, drops, stalls or redirects connections."""

import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit


def through_port(url, port, host="127.0.0.1"):
    parts = urlsplit(url)
    return parts._replace(netloc=f"{parts.netloc.rpartition('@')[0]}@{host}:{port}").geturl()


class Proxy:
    def __init__(self, url, delay=0.0):
        """delay: the seconds that are added to each round trip."""
        self._delay = delay
        self.lead_to(url)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._flowing = threading.Event()
        self._flowing.set()
        self._traps = []
        self.port = self._listener.getsockname()[1]
        self.url = through_port(url, self.port)
        if url.startswith("mysql"):
            self.url += "?ssl_mode=DISABLED"  # so that traps can read the calls
        threading.Thread(target=self._accept, daemon=True).start()

    def lead_to(self, url):
        """New connections go to this URL's server. Open ones stay where they are, as after a change of DNS."""
        self._target = ("127.0.0.1", urlsplit(url).port)

    def drop_at(self, text, when):
        """Drops the next connection that sends the text: "before" the server gets it, or "after" it has answered."""
        self._traps.append((text, when))

    def has_traps(self):
        return bool(self._traps)

    def stall(self):
        self._flowing.clear()

    def resume(self):
        self._flowing.set()

    def drop_all(self):
        _shut(*self._sockets)

    def close(self):
        _shut(self._listener, *self._sockets)
        self._listener.close()
        self.resume()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, near):
        with near, suppress(OSError), socket.create_connection(self._target) as far:
            self._sockets += [near, far]
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            doomed = threading.Event()
            replies = threading.Thread(target=self._pump, args=(far, near, lambda _: doomed.is_set()), daemon=True)
            replies.start()
            self._pump(near, far, lambda data: self._springs(data, doomed), self._delay)
            replies.join()

    def _springs(self, data, doomed):
        if not (self._traps and self._traps[0][0] in data):
            return False
        doomed.set()
        return self._traps.pop(0)[1] == "before"

    def _pump(self, source, sink, should_drop, delay=0.0):
        with suppress(OSError):
            while (data := source.recv(65536)) and not should_drop(data):
                self._flowing.wait()
                if delay:
                    time.sleep(delay)
                sink.sendall(data)
        _shut(source, sink)


def _shut(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
