import csv
import json

from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from clickwatch.cli.main import clickwatch
from clickwatch.forward.digest import MOST_BYTES, Activity, AlarmStep, Digest, Hour, cut, pack, unpack, wrapped
from clickwatch.forward.digester import Digester
from clickwatch.values.time import HOUR_US, MINUTE_US
from made_deployment import START_US, bin_event, type_event

AUDIBLE = {"dolphin": [60.0] * 5, "sperm": [30.0] * 5, "nbhf": [0.0] * 5, "beaked": [60.0] * 5}
presences = st.builds(Activity, st.integers(0, 60), st.integers(-500, 500))
labels = st.text("abcXYZ-09", min_size=1, max_size=40)


def at(minutes):
    return START_US + round(minutes * MINUTE_US)


def status(minutes, *problems, state="listening"):
    fields = {"state": state, "heard_until_us": at(minutes), "disk": {"free_bytes": 5 * 10**9}}
    return {"topic": "status", "station": "Buoy", "problems": problems, **fields}


def take(digester, *events):
    return [digest for event in events for digest in digester.take({"station": "Buoy", **event})]


def quiet_hour(digester, hour):
    bins = (bin_event(at(60 * hour + 5 * n), audible_s=AUDIBLE, latitude=-45.5, longitude=170.25) for n in range(12))
    return take(digester, *bins) + digester.pass_time(status(60 * hour + 61), at(60 * hour + 61))


def decode(*paths):
    result = CliRunner().invoke(clickwatch, ["digests", *map(str, paths)])
    return result, list(csv.DictReader(result.stdout.splitlines()))


@given(
    st.text(max_size=99), st.lists(presences, min_size=4, max_size=4), st.dictionaries(labels, presences, max_size=200)
)
def test_any_hour_fits_and_keeps_the_types_most_heard(text, groups, types):
    hour = Hour(3600, 3600, -200, 10**9, cut(text + "é" * 99), [60] * 4, groups, types)
    data = pack(Digest(cut(text + "é" * 9, 16), 65_535, 10**6, 2**33, (-900_000, -1_800_000), hour))
    (read,) = (digest.content for digest in unpack(data))
    assert len(data) <= MOST_BYTES
    assert read._replace(types=types, types_left_out=0) == hour
    assert len(read.types) + read.types_left_out == len(types) and len(read.types) >= min(3, len(types))
    assert read.types.items() <= types.items()
    most = sorted((each.minutes for each in types.values()), reverse=True)[: len(read.types)]
    assert sorted((each.minutes for each in read.types.values()), reverse=True) == most


@given(st.integers(0, 10**6), st.integers(1, 255))
def test_a_changed_byte_is_never_misread(place, change):
    digest = Digest("Buoy", 7, 1, 1_700_000_000, None, AlarmStep("raised", "group", "dolphin", None, False))
    data = bytearray(pack(digest))
    data[place % len(data)] ^= change
    try:
        assert list(unpack(bytes(data))) == [digest]
    except ValueError as error:
        assert "damaged" in str(error)


def test_an_hour_sums_its_events_also_across_a_restart():
    def heard(minute, group, count, label=None):
        span = {"start_us": at(minute + 0.1), "end_us": at(minute + 0.2)}
        yield {"topic": "detection", "group": group, "final": True, **span}
        yield {"topic": "animals", "count": 9, "groups": {group: count}, "at_least": False, **span}
        yield {"topic": "train", "label": label, **span}

    digester = Digester()
    take(digester, *heard(1, "dolphin", 2, "B"), *heard(2, "dolphin", 4), *heard(2, "sperm", 1))
    take(digester, {"topic": "detection", "group": "beaked", "final": False, "start_us": at(3)})
    digester = Digester.model_validate_json(digester.model_dump_json())
    take(digester, *(type_event(at(0), label, group="dolphin", retracted=False) for label in ("B", "unknown", "noise")))
    assert digester.pass_time(status(30, "no GPS fix"), at(30)) == []
    (digest,) = quiet_hour(digester, 0)
    assert (digest.number, digest.time_s * 10**6, digest.position) == (1, START_US, (-455_000, 1_702_500))
    groups, types = [(2, 4), (0, 0), (0, 0), (1, 1)], {"B": (1, 2), "unknown": (2, 4)}
    assert digest.content == (3600, 0, 92, 5_000, "no GPS fix", [60, 0, 60, 30], groups, types, 0)


def test_a_deaf_or_dead_station_still_reports_each_hour_once():
    digester = Digester()
    sent = quiet_hour(digester, 0)
    for minute in range(62, 250):
        deaf = status(61, "not listening: device lost", state="not listening")
        sent += digester.pass_time(deaf if minute < 170 else None, at(minute))
    assert [(each.time_s * 10**6 - START_US) / HOUR_US for each in sent] == [0, 1, 2, 3]
    assert [(each.content.effort_s, each.content.problem) for each in sent[1:]] == [
        (0, "not listening: device lost"),
        *[(0, "no answer from the daemon")] * 2,
    ]


def test_the_table_shows_what_is_missing_and_what_could_not_be_heard(tmp_path):
    digester = Digester()
    day = [digest for hour in range(24) for digest in quiet_hour(digester, hour)]
    assert len(day) == 24 and sum(len(pack(digest)) for digest in day) < 3_000
    (tmp_path / "modem").write_bytes(b"".join(map(pack, day[1:5] + day[10:20])))
    (tmp_path / "mail.txt").write_text("\r\n\r\n".join(pack(digest).hex().upper() for digest in day[8:10]), "utf-8-sig")
    (tmp_path / "posts.json").write_text(json.dumps([wrapped(digest) for digest in day[18:]]) + "\r\n")
    result, rows = decode(tmp_path)
    assert result.exit_code == 0
    assert [row["note"] for row in rows if row["kind"] == "missing"] == ["number 1", "numbers 6 to 8"]
    assert "numbers 6 to 8" in result.stderr
    minutes = {group: [row["minutes"] for row in rows if row["group"] == group] for group in ("dolphin", "nbhf")}
    assert minutes == {"dolphin": ["0"] * 20, "nbhf": [""] * 20}

    (tmp_path / "cut").write_bytes(pack(day[0]) + pack(day[5])[:-1])
    result, rows = decode(tmp_path)
    assert result.exit_code == 1 and "cut: it is damaged" in result.stderr
    assert [row["note"] for row in rows if row["kind"] == "missing"] == ["numbers 6 to 8"]
