"""NMEA as receivers and loggers really send it, over a real terminal and real sockets."""

import os
import socket
import time
from contextlib import closing
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickwatch.navigation.nmea import Decoder
from clickwatch.navigation.source import open_fixes
from clickwatch.service.station import Station
from clickwatch.settings import Settings
from clickwatch.settings.position import PositionSettings
from clickwatch.values.errors import InputError
from clickwatch.values.time import SECOND_US, parse_time
from clickwatch_replay.simulate import Scene, Voyage
from live_rig import PATIENCE_S

NOON_US = parse_time("2024-06-01T12:00:00Z")


def sentence(body):
    return f"${body}*{reduce(int.__xor__, body.encode()):02X}\r\n".encode()


def rmc(clock="120000", status="A", place="2730.0000,N,08830.0000,W", tail="010624,,"):
    return sentence(f"GNRMC,{clock},{status},{place},10.0,60.0,{tail}")


def gga(clock, quality=1):
    return sentence(f"GPGGA,{clock},0130.0000,S,17945.0000,E,{quality},08,0.9,5.4,M,46.9,M,,")


def test_rmc_gives_time_place_and_motion():
    (fix,) = Decoder().feed(rmc("120000.50"))
    assert fix.time_us == NOON_US + 500_000
    assert fix[1:] == pytest.approx((27.5, -88.5, 60, 5.144), abs=1e-3)


def test_gga_takes_its_date_from_zda_and_crosses_midnight():
    fixes = Decoder().feed(sentence("GPZDA,235958,31,12,2023,00,00") + gga("235959") + gga("000000"))
    new_year_us = parse_time("2024-01-01")
    assert [fix[:3] for fix in fixes] == [(new_year_us - SECOND_US, -1.5, 179.75), (new_year_us, -1.5, 179.75)]


def test_gga_does_not_displace_rmc_and_its_course():
    fixes = Decoder().feed(rmc() + gga("120001") + rmc("120001") + rmc("120001.5"))
    assert [fix.course_deg for fix in fixes] == [60, 60]


@pytest.mark.parametrize(
    "lost",
    [rmc("120001", "V"), rmc("120001", tail="010624,,,E"), gga("120001", 0), sentence("GPRMC,,V,,,,,,,,,,N")],
)
def test_a_lost_fix_is_told(lost):
    first, second = Decoder().feed(rmc() + lost)
    assert np.isnan(second.latitude)
    assert 0 < second.time_us - first.time_us <= SECOND_US


@pytest.mark.parametrize(
    "bad",
    [
        rmc("120001").replace(b"2730", b"2731"),
        rmc("120001")[:-5] + b"\r\n",
        rmc("120001")[:30],
        rmc("120001", place=",,,"),
        rmc("120001", place="2730.0000,,08830.0000,W"),
        rmc("120001", place="9930.0000,N,08830.0000,W"),
        rmc("126101"),
        rmc("120001", tail="311324,,"),
    ],
)
def test_a_bad_sentence_is_counted_and_the_next_is_read(bad):
    decoder = Decoder()
    fixes = decoder.feed(rmc() + bad + rmc("120002"))
    assert [fix.time_us - NOON_US for fix in fixes] == [0, 2 * SECOND_US]
    assert decoder.bad_sentences == 1


@given(st.binary(max_size=300), st.integers(1, 90))
def test_line_noise_and_packet_edges_lose_nothing(noise, size):
    data, decoder = rmc() + noise + rmc("120001") + noise, Decoder()
    fixes = [fix for first in range(0, len(data), size) for fix in decoder.feed(data[first : first + size])]
    assert [fix.time_us - NOON_US for fix in fixes] == [0, SECOND_US]


@given(st.sampled_from(["RMC", "GGA", "GLL", "ZDA"]), st.data())
def test_no_fields_raise_or_leave_the_earth(kind, data):
    words = st.sampled_from(["", "A", "V", "N", "W", "1", "120000", "120000.nan", "120000.9e99", "2730.5", "inf", "-1"])
    for fix in Decoder().feed(sentence(",".join([f"GP{kind}", *data.draw(st.lists(words, min_size=4, max_size=13))]))):
        assert not abs(fix.latitude) > 90


def test_a_log_may_have_stamps_other_traffic_and_any_order(tmp_path):
    lines = [rmc("120002"), b"!AIVDM,1,1,,A,13aG?P0P00PD;88MD5MTDww@2<0L,0*23\n", rmc(), sentence("GPHDT,61.0,T")]
    (log := tmp_path / "gps.txt").write_bytes(b"\xef\xbb\xbf" + b"".join(b"06/01/2024,12:00," + line for line in lines))
    assert list(open_fixes(PositionSettings(nmea=str(log))).take(0)["time_us"] - NOON_US) == [0, 2 * SECOND_US]


@pytest.mark.parametrize(("content", "message"), [(None, "not a log file"), (gga("120000"), "no dated fix")])
def test_a_useless_log_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / "gps.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        open_fixes(PositionSettings(nmea=str(tmp_path / "gps.txt")))


def test_a_log_of_another_day_is_pointed_out_once(tmp_path, caplog):
    (log := tmp_path / "gps.txt").write_bytes(rmc())
    source = open_fixes(PositionSettings(nmea=str(log)))
    for hours in (0, 24, 25):
        source.take(NOON_US + hours * 3600 * SECOND_US)
    assert caplog.text.count("has no position") == 1


def eventually(attempt):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := attempt()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def first_fix(source, send, stream_us=NOON_US):
    def attempt():
        send()
        return source.take(stream_us).tolist()

    return eventually(attempt)[0]


def test_a_serial_port_that_is_plugged_in_late(tmp_path):
    gps, port = os.openpty()
    with closing(open_fixes(PositionSettings(nmea=f"serial:{tmp_path / 'gps'}"))) as source:
        assert "No such file" in eventually(lambda: source.health()["error"])
        assert source.health()["fix"] is False
        (tmp_path / "gps").symlink_to(os.ttyname(port))
        assert first_fix(source, lambda: os.write(gps, rmc()))[:3] == (NOON_US, 27.5, -88.5)
        assert source.health()["error"] is None
        os.close(gps)
        assert eventually(lambda: source.health()["error"])
    os.close(port)


def test_udp_and_a_computer_whose_clock_is_wrong():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    settings = PositionSettings(nmea=f"udp://127.0.0.1:{address[1]}")
    with closing(open_fixes(settings)) as source, socket.socket(type=socket.SOCK_DGRAM) as gps:
        now_us = time.time_ns() // 1000
        fix = first_fix(source, lambda: gps.sendto(rmc().strip(), address), stream_us=now_us)
        assert now_us <= fix[0] <= time.time_ns() // 1000
        assert source.health()["clock_ahead_s"] == pytest.approx((fix[0] - NOON_US) / SECOND_US, abs=0.1)


def test_fixes_keep_up_with_a_shifted_clock():
    shift_us = 1_800 * SECOND_US
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        closing(open_fixes(PositionSettings(nmea=f"tcp://127.0.0.1:{server.getsockname()[1]}"))) as source,
        server.accept()[0] as link,
    ):
        stream_us = time.time_ns() // 1000 + shift_us
        link.sendall(rmc())
        assert eventually(lambda: source.take(stream_us, shift_us).tolist())[0][0] >= stream_us


def test_a_bin_finished_after_a_crash_has_its_position(tmp_path):
    scene = Scene(40, 48_000, voyage=Voyage())
    scene.write(tmp_path / "in")
    logged, silent = (
        Settings(position=PositionSettings(nmea=nmea)) for nmea in (f"{tmp_path}/in/gps.nmea", f"serial:{tmp_path}/gps")
    )
    places = []
    for store, after_the_crash in (("whole", logged), ("recalled", silent)):
        with Station(logged, tmp_path / store, live=True) as station:
            for block in scene.blocks():
                station.feed(block)
        with Station(after_the_crash, tmp_path / store, live=True) as station:
            station.finish()
            (event,) = station.reader.events("bin")
        places.append((event["latitude"], event["longitude"]))
    assert None not in places[1]
    assert places[1] == pytest.approx(places[0], abs=1e-4)


def test_tcp_reconnects():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE_S)
        with closing(open_fixes(PositionSettings(nmea=f"tcp://127.0.0.1:{server.getsockname()[1]}"))) as source:
            for second in (1, 2):
                with server.accept()[0] as link:
                    link.sendall(rmc(f"12000{second}"))
                assert first_fix(source, lambda: None)[0] == NOON_US + second * SECOND_US
