"""Refusals, outages and secrets, with real servers on loopback."""

import json
import random
import subprocess
from contextlib import closing
from itertools import count, pairwise

import pytest

from clickwatch.forward.address import open_destination
from clickwatch.forward.delivery import Delivery
from clickwatch.forward.destination import Credentials, Payload, Unreachable
from clickwatch.forward.outbox import ORDINARY, URGENT, Outbox
from clickwatch.values.errors import InputError
from live_rig import until
from shore import MOSQUITTO, Mosquitto, answering, certificate

needs_broker = pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto")


def message(seq, topic="bin", store="a", **more):
    return Payload(topic, store, json.dumps({"topic": topic, "seq": seq, **more}).encode())


def deliver(folder, url, messages, credentials=None, for_s=10_000):
    """Waiting is skipped. Returns the seqs set aside, and the time of each attempt."""
    now, times = [0.0], []
    destination = open_destination(url, credentials or Credentials(), False, False)
    with closing(Outbox(folder / "state")) as outbox, closing(destination):
        outbox.add("{}", [(ORDINARY, each) for each in messages])
        delivery = Delivery(outbox, destination, lambda: now[0])
        while outbox.size_bytes and now[0] < for_s:
            now[0] += delivery.due_in_s + 1e-6
            times.append(now[0])
            delivery.step()
    refused = folder / "state.refused.jsonl"
    return [json.loads(line)["seq"] for line in refused.read_text().splitlines()] if refused.exists() else [], times


def serve(folder, refusal, total=40, **options):
    """`refusal(seqs, request_number)` gives a status, or nothing to accept. Returns first arrivals, then as above."""
    got, numbers = {}, count()

    def answer(events, _headers):
        seqs = [event["seq"] for event in events]
        return refusal(seqs, next(numbers)) or got.update(dict.fromkeys(seqs)) or 200

    with answering(answer) as url:
        aside, times = deliver(folder, url, map(message, range(total)), **options)
    return list(got), aside, times


@pytest.mark.parametrize("status", [400, 403, 422, 500])
@pytest.mark.parametrize("bad", [[0], [0, 1, 2], [7, 8, 30], [39]])
def test_a_refused_event_is_set_aside_and_the_rest_follow(tmp_path, status, bad):
    got, aside, times = serve(tmp_path, lambda seqs, _: set(bad) & set(seqs) and status)
    assert (got, aside) == ([seq for seq in range(40) if seq not in bad], bad)
    assert times[-1] < (10 if status in (400, 422) else 600)


@pytest.mark.parametrize("status", [301, 400, 401, 404, 429, 500, 503])
@pytest.mark.parametrize("requests", [1, 2, 3, 9, 10, 11, 30])
def test_a_server_that_refuses_everything_for_a_while_costs_no_event(tmp_path, status, requests):
    assert serve(tmp_path, lambda _, number: number < requests and status)[:2] == (list(range(40)), [])


@pytest.mark.parametrize("share", [0.3, 0.5, 0.7, 0.9])
def test_nor_does_one_that_fails_at_random(tmp_path, share):
    rng = random.Random(share)
    assert serve(tmp_path, lambda *_: rng.random() < share and 500, 99, for_s=1e6)[:2] == (list(range(99)), [])


def test_an_event_that_crashes_the_handler_is_set_aside_too(tmp_path):
    assert serve(tmp_path, lambda seqs, _: 2 in seqs and 1 / 0, 4)[:2] == ([0, 1, 3], [2])


def test_a_server_that_takes_only_empty_arrays_holds_events_back(tmp_path):
    assert serve(tmp_path, lambda seqs, _: seqs and 422, for_s=3_000)[:2] == ([], [])


def test_but_not_for_ever(tmp_path):
    got, aside, _ = serve(tmp_path, lambda seqs, _: (not seqs or 0 in seqs) and 400)
    assert (got, aside) == (list(range(1, 40)), [0])


def test_batches_shrink_to_fit(tmp_path):
    assert serve(tmp_path, lambda seqs, _: len(seqs) > 5 and 413)[:2] == (list(range(40)), [])


def test_waits_grow_to_a_minute_or_to_what_the_server_asks(tmp_path):
    *_, times = serve(
        tmp_path, lambda _, number: 503 if number < 12 else number == 12 and (429, {"Retry-After": "600"})
    )
    waits = [after - before for before, after in pairwise(times)]
    assert waits[0] < 0.3 and waits[:9] == sorted(waits[:9])
    assert 45 <= waits[11] <= 60.1
    assert waits[12] == pytest.approx(600)


def test_alarms_go_first_and_a_batch_is_of_one_store(tmp_path):
    with closing(Outbox(tmp_path / "state")) as outbox:
        outbox.add("{}", [(ORDINARY, message(1)), (ORDINARY, message(1, store="b")), (URGENT, message(2))])
        assert list(outbox.first(9).values()) == [message(2), message(1)]


def test_a_damaged_state_is_set_aside_and_another_file_is_left_alone(tmp_path):
    with closing(Outbox(path := tmp_path / "state")) as outbox:
        outbox.add("here", [(ORDINARY, message(seq)) for seq in range(999)])
    path.write_bytes(path.read_bytes()[:8192] + bytes(4096) + path.read_bytes()[12288:])
    with closing(Outbox(path)) as outbox:
        assert outbox.place() is None
    assert len(list(tmp_path.glob("state.damaged-*"))) == 1
    path.write_text("station: mine")
    with pytest.raises(InputError, match="not the state"):
        Outbox(path)
    assert path.read_text() == "station: mine"


def test_credentials_never_leave_the_machine_in_the_clear(monkeypatch):
    monkeypatch.setattr("clickwatch.forward.address.is_loopback", lambda _: False)
    for url in ("http://127.0.0.1:1", "mqtt://127.0.0.1:1"):
        with pytest.raises(InputError, match="in the clear"):
            open_destination(url, Credentials(token="hush"), False, False)


def test_https_checks_the_server_and_shows_the_stations_certificate_and_password(tmp_path):
    pem, seen = certificate(tmp_path), []
    with answering(lambda _, headers: seen.append(headers) or 200, pem) as url:
        with pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
            open_destination(url, Credentials(certificate=pem), False, False).send([message(1)])
        deliver(tmp_path, url, [message(1)], Credentials("Aladdin", "open sesame", None, pem, pem))
    (headers,) = seen
    assert headers["Authorization"] == "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="  # the example in RFC 7617
    assert (headers["Content-Type"], headers["Clickwatch-Store"]) == ("application/json", "a")


@needs_broker
def test_mqtt_with_tls_a_password_and_a_topic_that_is_forbidden(rig):
    pem = certificate(rig.folder)
    (rig.folder / "users").touch(0o600)
    subprocess.run(["mosquitto_passwd", "-b", rig.folder / "users", "buoy", "sesame"], check=True)
    (rig.folder / "acl").write_text("user buoy\ntopic write buoy/bin\ntopic write buoy/type/#\n")
    broker = Mosquitto(rig, f"certfile {pem}", f"keyfile {pem}", "password_file users", "acl_file acl")
    broker.start()
    url = broker.url.replace("mqtt", "mqtts")
    for credentials, cause in [
        (Credentials("buoy", "sesame"), "VERIFY"),
        (Credentials("buoy", "x", None, pem), "author"),
    ]:
        with pytest.raises(Unreachable, match=cause):
            open_destination(url, credentials, False, False).send([message(1)])
    messages = [message(1, "gap"), message(2), message(3, "gap"), message(4, "type.B.")]
    assert deliver(rig.folder, url, messages, Credentials("buoy", "sesame", None, pem))[0] == [1, 3]
    until(lambda: broker.topics == {"buoy/bin", "buoy/type/B"})


@needs_broker
@pytest.mark.parametrize("limit", ["max_packet_size 500", "message_size_limit 500"])
def test_an_event_too_large_for_the_broker_does_not_block_the_rest(rig, limit):
    broker = Mosquitto(rig, limits=[limit])
    broker.start()
    assert deliver(rig.folder, broker.url, [message(1), message(2, note="x" * 600), message(3)])[0] == [2]
    until(lambda: {event["seq"] for event in broker.events} == {1, 3})
