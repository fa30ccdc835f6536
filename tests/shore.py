"""The far end of `forward`, as real processes on loopback: `python shore.py PORT FILE` is the HTTP server."""

import json
import shutil
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from live_rig import until

MOSQUITTO = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def certificate(folder):
    """A self-signed one for 127.0.0.1, with its key in the same file."""
    path = folder / "loopback.pem"
    names = ("-subj", "/CN=loopback", "-addext", "subjectAltName=IP:127.0.0.1")
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", folder / "key")
    made = subprocess.run(["openssl", "req", "-x509", *key, *names], check=True, capture_output=True)
    path.write_bytes(made.stdout + (folder / "key").read_bytes())
    return path


def http_server(answer, port=0, pem=None):
    """`answer(events, headers)` gives the status, or it and headers."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            reply = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.headers)
            status, headers = reply if isinstance(reply, tuple) else (reply, {})
            self.send_response(status)
            for name, value in {"Content-Length": "0", **headers}.items():
                self.send_header(name, value)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    if pem:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=pem)
        context.load_cert_chain(pem)
        context.verify_mode = ssl.CERT_REQUIRED
        server.socket = context.wrap_socket(server.socket, server_side=True)
    return server


@contextmanager
def answering(answer, pem=None):
    """Gives the address of a server in this process."""
    with http_server(answer, pem=pem) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http{'s' if pem else ''}://127.0.0.1:{server.server_port}/in"
        finally:
            server.shutdown()


class WebServer:
    def __init__(self, rig):
        self._rig, self._port, self._file = rig, free_port(), rig.folder / "received"
        self.url = f"http://127.0.0.1:{self._port}/events"
        self._file.touch()

    def start(self):
        self.process = self._rig.spawn(sys.executable, __file__, self._port, self._file, stderr=subprocess.DEVNULL)
        until(lambda: is_open(self._port))

    @property
    def events(self):
        lines = self._file.read_text().splitlines()
        return [event for line in lines if line.endswith("}]") for event in json.loads(line)]


class Mosquitto:
    """Debian's broker, with a subscriber on a port of its own. `lines` configure the port that `forward` uses."""

    def __init__(self, rig, *lines, limits=()):
        self._rig, self._own_port, self.port = rig, free_port(), free_port()
        self.url, self.events, self.topics = f"mqtt://127.0.0.1:{self.port}/buoy", [], set()
        own = (f"listener {self._own_port} 127.0.0.1", "allow_anonymous true")
        theirs = (f"listener {self.port} 127.0.0.1", *(lines or ["allow_anonymous true"]))
        general = ("user root", "per_listener_settings true", "set_tcp_nodelay true", *limits)
        (rig.folder / "broker.conf").write_text("\n".join([*general, *own, *theirs, ""]))

    def start(self):
        self.process = self._rig.spawn(MOSQUITTO, "-c", "broker.conf", stderr=subprocess.DEVNULL)
        until(lambda: is_open(self.port))
        client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5, reconnect_on_failure=False)
        subscribed = threading.Event()
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = self._take
        client.connect("127.0.0.1", self._own_port)
        client.subscribe("#")
        client.loop_start()
        self._rig.callback(client.disconnect)
        until(subscribed.is_set)

    def _take(self, _client, _data, message):
        self.topics.add(message.topic)
        self.events.append(json.loads(message.payload))


if __name__ == "__main__":
    with open(sys.argv[2], "ab", buffering=0) as file:  # noqa: PTH123

        def keep(events, _headers):
            file.write(b"\n" + json.dumps(events).encode())
            return 204

        http_server(keep, int(sys.argv[1])).serve_forever()
