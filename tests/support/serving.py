"""A server in a thread, on a free port of the loopback address."""

import socket
import threading
from contextlib import contextmanager

import deepl
import requests

from bleuprint.api.serve import ServeOptions, open_service
from bleuprint.serve.server import Server, bind


class Client:
    def __init__(self, url, service=None):
        self.url, self.service = url, service
        self.port = int(url.rpartition(":")[2])

    def request(self, method, path, **options):
        return requests.request(method, self.url + path, timeout=30, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def libre(self, q, path="/translate", **values):
        return self.post(path, json={"q": q, "source": "de", "target": "en"} | values)

    def translate(self, q, **values):
        return self.libre(q, **values).json()["translatedText"]

    def deepl(self, key="any"):
        return deepl.DeepLClient(key, server_url=self.url)

    def send(self, message):
        """A connection over which these bytes were sent."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        connection.sendall(message)
        return connection


@contextmanager
def running(models, **options):
    service = open_service(list(map(str, models)), ServeOptions(**options))
    with bind("127.0.0.1", 0, has_key=False) as listener:
        server = Server(service, listener)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        try:
            yield Client(server.url, service)
        finally:
            server.stop()
            thread.join(30)
            assert not thread.is_alive()
