import pytest
import zmq
from click.testing import CliRunner

from clickwatch.cli.main import clickwatch
from clickwatch.publish.client import Subscriber
from clickwatch.publish.sockets import Endpoint, Sockets
from clickwatch.service.station import Station
from clickwatch.settings.load import load_settings
from clickwatch.values.errors import InputError
from live_rig import PATIENCE_S, until
from stations import free_endpoint, hear, settings


def make_keys(folder, *options):
    result = CliRunner().invoke(clickwatch, ["keys", str(folder), *options])
    assert result.exit_code == 0, result.output
    return settings(f"network.secret_key={folder}/station.key_secret", f"network.allowed_keys={folder}/allowed")


@pytest.mark.parametrize("text", ["5556", ":5556", "localhost:5556", " tcp://localhost:5556", "tcp://127.0.0.1:5556"])
def test_loopback_is_the_default(text):
    assert str(Endpoint.parse(text)) == "tcp://127.0.0.1:5556"


@pytest.mark.parametrize("text", ["", "host", "tcp://host", "http://host:80", "tcp://host:70000", "udp://127.0.0.1:5"])
def test_a_malformed_endpoint_is_explained(text):
    with pytest.raises(InputError, match="not an endpoint"):
        Endpoint.parse(text)


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]"])
def test_other_addresses_are_refused_without_keys(host):
    with Sockets() as sockets, pytest.raises(InputError, match=r"network\.insecure"):
        sockets.bind(zmq.PUB, f"tcp://{host}:*")


def test_the_opt_out_allows_them(monkeypatch):
    monkeypatch.setattr(Endpoint, "local", False)  # so that the test opens nothing to the network
    with Sockets(settings("network.insecure=true").network) as sockets:
        assert sockets.bind(zmq.PUB, "tcp://127.0.0.1:*").last_endpoint


def test_only_allowed_clients_get_events(tmp_path):
    keys, endpoint = tmp_path / "keys", free_endpoint()
    make_keys(keys, "--client", "shore")
    secured = make_keys(keys, "--client", "former")
    (keys / "allowed" / "former.key").unlink()
    shore, former = (load_settings(keys / "clients" / name / "network.yaml").network for name in ("shore", "former"))
    with (
        Station(secured, tmp_path / "store", publish=endpoint) as station,
        Subscriber(endpoint, since=0) as keyless,
        Subscriber(endpoint, since=0, network=former) as shut_out,
    ):
        hear(station, 0, 10)
        with Subscriber(endpoint, since=0, network=shore) as allowed:
            first = until(lambda: station.poll() or allowed.receive(0.02))
        assert first == next(station.reader.events())
        hear(station, 10, 20)
        assert keyless.receive(0.3) is shut_out.receive(0.3) is None
        for network, answered in ((None, False), (former, False), (shore, True), (secured.network, True)):
            with Sockets(network) as sockets:
                asker = sockets.connect(zmq.REQ, station.status()["catch_up"], options={zmq.LINGER: 0, zmq.SNDTIMEO: 0})
                asker.send(b"")
                assert bool(asker.poll(1000 * PATIENCE_S if answered else 300)) == answered


def test_secrets_are_private_and_never_replaced(tmp_path):
    make_keys(tmp_path)
    secrets = {file: file.read_bytes() for file in tmp_path.rglob("*.key_secret")}
    make_keys(tmp_path, "--client", "client")
    assert len(secrets) == 2
    assert all(file.read_bytes() == text and not file.stat().st_mode & 0o077 for file, text in secrets.items())


@pytest.mark.parametrize(
    ("secret", "allowed", "message"),
    [
        ("", "allowed", "secret_key is not set"),
        ("missing", "allowed", "cannot read the key"),
        ("station.key", "allowed", "no secret key"),
        ("clients/client/network.yaml", "allowed", "not a key file"),
        ("station.key_secret", "clients", r"no \.key file"),
        ("station.key_secret", "", "allowed_keys is not set"),
    ],
)
def test_a_mistake_in_the_keys_never_leaves_the_socket_open(tmp_path, monkeypatch, secret, allowed, message):
    make_keys(tmp_path)
    monkeypatch.chdir(tmp_path)
    network = settings(f"network.secret_key={secret}", f"network.allowed_keys={allowed}").network
    with Sockets(network) as sockets, pytest.raises(InputError, match=message):
        sockets.bind(zmq.PUB, "tcp://127.0.0.1:*")


def test_a_message_over_the_limit_is_dropped():
    with Sockets() as sockets:
        listener = sockets.bind(zmq.PULL, "tcp://127.0.0.1:*", max_bytes=100)
        for size in (101, 100):
            sockets.connect(zmq.PUSH, listener.last_endpoint.decode()).send(bytes(size))
        assert len(listener.recv()) == 100
        assert not listener.poll(200)


def test_an_ipc_path_in_use_or_holding_a_file_is_not_taken_over(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    (folder / "notes").write_text("mine")
    with Sockets() as sockets:
        first = sockets.bind(zmq.PUB, f"ipc://{folder}/events")
        for name in ("events", "notes"):
            with pytest.raises(InputError, match="already in use"):
                sockets.bind(zmq.PUB, f"ipc://{folder}/{name}")
        first.close()
    assert (folder / "notes").read_text() == "mine"
