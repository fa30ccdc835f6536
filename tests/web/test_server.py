"""The server without a browser."""

import http.client
import io
import json
import shutil
from contextlib import closing
from urllib.parse import urlsplit

import numpy as np
import pytest
import soundfile

from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.store.reader import StoreReader
from clickwatch.values.errors import InputError
from clickwatch.web.server import serving
from clickwatch_replay.simulate import Scene
from made_deployment import START_US, make_deployment

JSON = {"Content-Type": "application/json"}


def ask(url, path, body=None, headers=None):
    """As a browser that has opened `url`."""
    address = urlsplit(url)
    cookie = {"Cookie": f"clickwatch-{address.port}={address.query.removeprefix('token=')}"}
    with closing(http.client.HTTPConnection(address.netloc)) as connection:
        connection.request("GET" if body is None else "POST", path, body, JSON | cookie | (headers or {}))
        response = connection.getresponse()
        return response.status, response.read()


@pytest.fixture(scope="module")
def url(made_week):
    """No test may change this store."""
    last_seq = StoreReader(made_week[0]).last_seq()
    with serving(stores=[made_week[0]]) as address:
        yield address
    assert StoreReader(made_week[0]).last_seq() == last_seq


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.invalid"},
        {"Host": "127.0.0.1.other.invalid"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(url, headers):
    assert ask(url, "/api/stores/0/log")[0] == 200
    assert ask(url, "/api/stores/0/log", headers=headers)[0] == 403
    assert ask(url, "/api/stores/0/effort", '{"on": true}', headers)[0] == 403


@pytest.mark.parametrize(
    ("topic", "body", "reason"),
    [
        ("effort", "{", "Invalid JSON"),
        ("effort", "[" * 5000, "Invalid JSON"),
        ("effort", {"on": "yes"}, "on: "),
        ("effort", {"on": True, "time": "teatime"}, "is not a time"),
        ("effort", {"on": True, "topic": "bin"}, "topic: "),
        ("effort", {"on": True, "note": "x" * 20_000}, "size"),
        ("sighting", {"species": " "}, "needs a species"),
        ("sighting", {"species": "orca", "group_size": 0}, "group size"),
        ("naming", {"label": "Z", "name": "", "species": ""}, "no such type"),
        ("naming", {"label": "B", "name": "x" * 101, "species": ""}, "name: "),
        ("naming", {"label": "B", "name": "\x1b[2J", "species": ""}, "name: "),
        ("correction", {"start_us": START_US + 1, "label": None, "corrected": "B"}, "no bin starts"),
        ("correction", {"start_us": START_US, "label": "Z", "corrected": "B"}, "no longer has"),
        ("correction", {"start_us": START_US, "label": None, "corrected": "a.b"}, "cannot be a label"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_form_is_refused_with_the_reason(url, topic, body, reason):
    status, text = ask(url, f"/api/stores/0/{topic}", body if isinstance(body, str) else json.dumps(body))
    assert status in (400, 413)
    assert reason in text.decode()


def test_odd_requests_get_plain_answers(url):
    paths = {
        "1/log": 404,
        "0/history/0": 400,
        "0/history/999": 400,
        "0/history/7/0": 200,
        "0/bin/0": 200,
        "0/bin/99999999999999999999": 400,
        "0/sound/cluster/0/0": 400,
        "0/item/whale/0/0": 400,
        "0/item/quiet/0/0": 200,
        "0/queue?group=fish": 400,
        "0/queue?colour=red": 400,
        "0/queue?kind=quiet&count=0": 200,
    }
    assert {path: ask(url, f"/api/stores/{path}")[0] for path in paths} == paths


def test_on_loopback_anyone_may_read_and_only_the_owner_may_write(week, tmp_path):
    token_file = tmp_path / "config" / "token"
    with serving(stores=[week], token_file=token_file) as url:
        stranger = url.partition("?")[0]
        assert ask(stranger, "/api/stores/0/log")[0] == 200
        assert ask(stranger, "/api/stores/0/effort", '{"on": true}')[0] == 403
        assert StoreReader(week).latest("effort") is None
        assert ask(url, "/api/stores/0/effort", '{"on": true}')[0] == 200
    assert token_file.stat().st_mode & 0o077 == 0
    with serving(stores=[week], token_file=token_file) as restarted:
        assert urlsplit(restarted).query == urlsplit(url).query


def test_beyond_loopback_reading_needs_a_new_token(week, tmp_path):
    with serving(stores=[week], host="0.0.0.0", token_file=tmp_path / "token") as url:
        here = f"http://127.0.0.1:{urlsplit(url).port}/"
        assert ask(here, "/api/stores/0/log")[0] == 403
        assert ask(f"{here}?{urlsplit(url).query}", "/api/stores/0/log")[0] == 200
    assert not (tmp_path / "token").exists()


def test_a_token_guards_everything(week):
    with serving(stores=[week], token="a-token-of-our-own") as url:
        for path in ("/", "/?token=wrong", "/?token=%C3%A9", "/static/page.css", "/api/live", "/api/stores/0/log"):
            assert ask(url.partition("?")[0], path)[0] == 403
        assert ask(url, "/api/stores/0/log")[0] == 200


def test_what_cannot_be_served_is_named(url, tmp_path):
    for arguments, reason in (
        ({"port": urlsplit(url).port}, "already in use"),
        ({"stores": [tmp_path]}, "not a clickwatch store"),
        ({"endpoints": ["nowhere"]}, "not an endpoint"),
        ({"token": ""}, "16 to 200"),
    ):
        with pytest.raises(InputError, match=reason), serving(**arguments):
            pass


def test_a_store_that_is_removed_and_made_again_is_read_afresh(week):
    with serving(stores=[week]) as url:
        assert json.loads(ask(url, "/api/stores/0/history/366")[1])["days"] == 7
        shutil.rmtree(week)
        assert b"not a clickwatch store" in ask(url, "/api/stores/0/history/366")[1]
        make_deployment(week, days=2)
        assert json.loads(ask(url, "/api/stores/0/history/366")[1])["days"] == 2


def test_a_dashboard_may_start_before_the_daemon_has_made_its_store(tmp_path):
    with serving([f"ipc://{tmp_path}/e"], [tmp_path / "store"]) as url:
        assert b"not a clickwatch store" in ask(url, "/api/stores/0/history/366")[1]
        make_deployment(tmp_path / "store", days=2)
        assert json.loads(ask(url, "/api/stores/0/history/366")[1])["days"] == 2


def test_a_clip_is_slowed_into_hearing(tmp_path):
    scene = Scene(10, 96_000)
    scene.dolphin("C", level_db=145)  # peaks at 21.7 kHz
    with Station(Settings(), tmp_path) as station:
        for block in scene.blocks():
            station.feed(block)
        station.finish()
    with serving(stores=[tmp_path]) as url:
        path = f"/api/stores/0/sound/cluster/{scene.start_us}/0"
        whole, rhythm = ask(url, f"{path}?slowed=true")[1], ask(url, path)[1]
        assert ask(url, f"{path}?slowed=true", headers={"Range": "bytes=100-199"}) == (206, whole[100:200])
        assert ask(url, path, headers={"Range": "bytes=-10"}) == (206, rhythm[-10:])
        assert ask(url, path, headers={"Range": "bytes=9999999-"})[0] == 416
    ticks, rate = soundfile.read(io.BytesIO(rhythm))
    clip = StoreReader(tmp_path).clip(scene.start_us, "unknown")
    assert len(ticks) == rate
    assert np.abs(clip.click_times_us - clip.start_us - 1e6 * ticks.argmax() / rate).min() < 200
    samples, rate = soundfile.read(io.BytesIO(whole))
    power = np.abs(np.fft.rfft(samples)) ** 2
    assert np.average(np.fft.rfftfreq(len(samples), 1 / rate), weights=power**2) == pytest.approx(
        21_700 / (len(samples) / rate), rel=0.15
    )
    assert 5 <= len(samples) / rate <= 10
    assert np.abs(samples).max() == pytest.approx(0.7, abs=0.01)
