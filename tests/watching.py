"""Feeding stations and waiting on the page, for tests of the live dashboard."""

import re

import pytest

from clickwatch.values.time import SECOND_US
from clickwatch_replay.simulate import START_US, Scene


def dolphins(start_s, seconds, animals=1):
    scene = Scene(seconds, 96_000, start_us=START_US + start_s * SECOND_US, seed=start_s)
    for number in range(animals):
        scene.dolphin("BE"[number], level_db=138 + 4 * number)
    return scene


def until(page, condition, step=lambda: None):
    for _ in range(1200):
        step()
        if condition():
            return
        page.wait_for_timeout(100)
    pytest.fail(f"it never happened; the page says:\n{page.inner_text('body')}")


def says(page, pattern, *stations):
    """Stations in this process send heartbeats only while they are polled."""
    until(
        page,
        lambda: re.search(pattern, page.inner_text("body")),
        lambda: [station.poll() for station in stations],
    )


def hear(station, scene):
    for block in scene.blocks():
        station.feed(block)
    station.commit()
