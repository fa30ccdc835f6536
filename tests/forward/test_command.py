"""`forward` and `digests` as a user runs them."""

import csv
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from clickwatch.cli.main import clickwatch
from clickwatch.service.station import Station
from clickwatch.values.audio import Break
from live_rig import until
from shore import answering, free_port
from stations import hear, settings

NOWHERE = "http://127.0.0.1:1/"  # these commands are refused before they connect


def polling(station, condition):
    return until(lambda: station.poll() or condition())


def test_secrets_stay_out_of_the_log_and_the_process_list(rig):
    endpoint, seen, log = f"ipc://{rig.folder}/e", [], rig.folder / "log"
    with (
        Station(settings(), rig.folder / "store", publish=endpoint) as station,
        answering(lambda events, headers: seen.append(headers["Authorization"]) or 401) as url,
        log.open("w") as file,
    ):
        hear(station, 0, 10)
        for address, cause in ((f"http://127.0.0.1:{free_port()}/", "refused"), (url, "HTTP 401")):
            rig.environment |= {"CLICKWATCH_FORWARD_TO": f"{address}?key=hush", "CLICKWATCH_FORWARD_TOKEN": "hush"}
            process = rig.start("forward", endpoint, "--state", "state", stderr=file)
            polling(station, lambda cause=cause: cause in log.read_text())
            assert b"hush" not in Path(f"/proc/{process.pid}/cmdline").read_bytes()
            assert "another `forward`" in rig.run("forward", endpoint, "--state", "state").stderr
            process.terminate()
            assert process.wait() == 0
    assert seen[0] == "Bearer hush"
    assert "hush" not in log.read_text()
    assert b"hush" not in (rig.folder / "state").read_bytes()


@pytest.mark.parametrize("replacement", ["a new store", "a backup"])
def test_a_store_that_is_replaced_while_the_link_is_down_costs_nothing(rig, replacement):
    endpoint, store, offered, got, link = f"ipc://{rig.folder}/e", rig.folder / "store", [], [], []

    def answer(events, _headers):
        (got if link else offered).extend(event["start_us"] for event in events)
        return 200 if link else (503, {"Retry-After": "0"})

    def listen(start_s):
        with Station(settings(), store, publish=endpoint) as station:
            hear(station, start_s, start_s + 10)
            station.finish()
            return station.reader.latest("bin")["start_us"]

    with answering(answer) as url:
        wanted = [listen(0)]
        shutil.copytree(store, rig.folder / "backup")
        wanted.append(listen(300))
        forward = ("forward", endpoint, "--to", url, "--topic", "bin", "--state", "state")
        with Station(settings(), store, publish=endpoint) as station:
            process = rig.start(*forward, stderr=subprocess.DEVNULL)
            polling(station, lambda: wanted[1] in offered)
            process.kill()
        shutil.rmtree(store)
        if replacement == "a backup":
            shutil.copytree(rig.folder / "backup", store)
        wanted += [listen(600), listen(900), listen(1200)]  # past the old store's last seq
        link.append("up")
        with Station(settings(), store, publish=endpoint) as station:
            rig.start(*forward, stderr=subprocess.DEVNULL)
            polling(station, lambda: wanted[-1] in got)
    assert list(dict.fromkeys(got)) == wanted


@pytest.mark.parametrize("to", ["file:spool", "exec:sh -c 'test -e sky && cat >> spool/all || { touch sky; false; }'"])
def test_digests_reach_a_modem_and_become_a_table(rig, to):
    endpoint, spool = f"ipc://{rig.folder}/e", rig.folder / "spool"
    spool.mkdir()

    def table():
        return list(csv.DictReader(CliRunner().invoke(clickwatch, ["digests", str(spool)]).stdout.splitlines()))

    moored = settings("station==Buoy", "position.latitude=27.5", "position.longitude=-88.25")
    with Station(moored, rig.folder / "store", publish=endpoint, alarm=True) as station:
        hear(station, 3_480, 3_650)
        rig.start("forward", endpoint, "--digest", "--to", to, "--state", "state", stderr=subprocess.DEVNULL)
        polling(station, lambda: any(row["kind"] == "hour" for row in table()))
        station.feed(Break("unplugged"))
        polling(station, lambda: any(row["note"] == "input: unplugged" for row in table()))
    alarm, hour = (next(row for row in table() if row["kind"] == kind) for kind in ("alarm raised", "hour"))
    assert (alarm["group"], alarm["time"][:18]) == ("dolphin", "2024-06-01T12:58:0")
    names = ("station", "time", "group", "minutes", "max_animals", "audible_minutes", "effort_s", "longitude")
    assert [hour[name] for name in names] == [
        "'=Buoy",
        "2024-06-01T12:00:00Z",
        "dolphin",
        "2",
        "1",
        "2",
        "120",
        "-88.25",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--to", "127.0.0.1/hush"], "must begin with"),
        (["--to", "https://me:hush@127.0.0.1:1/"], "CLICKWATCH_FORWARD_PASSWORD"),
        (["--to", "https://127.0.0.1:hush/"], "no valid host"),
        (["--to", "mqtt://127.0.0.1:1/a/#b/+"], "cannot hold"),
        (["--to", "file:spool"], "add --digest"),
        (["--to", "exec:no-such-modem hush", "--digest"], "no such program"),
        (["--to", NOWHERE, "--topic", "alarms"], "no topic begins with 'alarms'"),
        (["--to", NOWHERE, "--topic", "bin", "--digest"], "not both"),
        (["--to", NOWHERE, "--ca-file", __file__], "need https://"),
        (["--to", "https://127.0.0.1:1/", "--ca-file", __file__], "as a PEM certificate"),
    ],
)
def test_mistakes_are_named(rig, arguments, cause):
    result = rig.run("forward", f"ipc://{rig.folder}/e", "--state", "state", *arguments)
    assert result.returncode == 1
    assert cause in result.stderr
    assert "hush" not in result.stderr and "Traceback" not in result.stderr


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze, from Debian's systemd")
def test_the_unit_verifies(tmp_path):
    assert CliRunner().invoke(clickwatch, ["init", str(tmp_path / "c.yaml"), "--systemd", str(tmp_path)]).exit_code == 0
    unit = tmp_path / "clickwatch-forward.service"
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (result.returncode, "clickwatch" in result.stderr) == (0, False)
