"""The alarm and the rest of Now in a real browser."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from clickwatch.report.document import report
from clickwatch.service.live_sound import LiveSound
from clickwatch.service.station import Station
from clickwatch.settings.load import load_settings
from clickwatch.store.writer import append_events
from clickwatch.values.audio import Break
from clickwatch.web.server import serving
from clickwatch_replay.simulate import named_scenes
from shore import free_port
from stations import at
from watching import dolphins, hear, says, until

SPIES = """
    window.notified = [];
    window.tones = 0;
    window.Notification = class { constructor(title) { notified.push(title); } };
    Notification.requestPermission = () => "granted";
    const { start } = OscillatorNode.prototype;
    OscillatorNode.prototype.start = function (at) { tones++; start.call(this, at); };
"""
INKED = """(name) => {
  const canvas = document.querySelector(`[aria-label="${name}"] canvas`);
  const { data } = canvas?.getContext("2d").getImageData(0, 0, canvas.width, canvas.height) ?? { data: [] };
  return data.filter((red, at) => at % 4 === 0 && data[at + 3] > 200 && Math.abs(red - data[at + 2]) > 80).length;
}"""
CONTRAST = """([ink, ground]) => {
  const style = getComputedStyle(document.documentElement);
  const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  const [low, high] = [ink, ground].map((name) => style.getPropertyValue(name).match(/\\w\\w/g)
    .reduce((sum, byte, at) => sum + [0.2126, 0.7152, 0.0722][at] * linear(parseInt(byte, 16) / 255), 0.05)).sort();
  return high / low;
}"""


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def start(stack, tmp_path):
    def station(*overrides, name="a", config=None):
        settings = load_settings(config, ["alarm.no_audio_s=999", *overrides])
        return stack.enter_context(Station(settings, tmp_path / name, publish=f"ipc://{tmp_path}/e{name}", alarm=True))

    return station


def show(page, stack, *stations):
    page.add_init_script(SPIES)
    page.goto(
        stack.enter_context(serving([s.publisher.endpoint for s in stations], [s.reader.folder for s in stations]))
    )


def train(station, label, end_s):
    times = {"start_us": at(end_s - 1), "end_us": at(end_s), "click_times_us": [at(end_s - 1), at(end_s)]}
    append_events(station.reader.folder, [{"topic": "train", "id": at(end_s), "label": label, "ici_s": 1, **times}])


def test_a_watch_from_alarm_to_all_clear_and_its_report(page, stack, start):
    show(page, stack, station := start("station=Bow", "alarm.quiet_s=90"))
    page.get_by_label("Notification").check()
    page.get_by_role("link", name="History").click()
    until(page, lambda: "No answer yet" not in page.inner_text("body"), station.poll)
    page.evaluate("notified = []; tones = 0")
    hear(station, dolphins(0, 5))
    says(page, "Dolphins heard", station)
    expect(page.locator(".alarm.new", has_text="Dolphins heard")).to_be_visible()
    expect(page).to_have_title(re.compile("^ALARM"))
    until(page, lambda: page.evaluate("tones") > 4, station.poll)  # it repeats
    assert page.evaluate("notified").count("Dolphins heard at Bow") == 1

    page.get_by_role("button", name="Acknowledge").click()
    says(page, "Acknowledged", station)
    page.get_by_role("link", name="Now").click()
    page.get_by_role("button", name="Delay").click()
    says(page, "Delay at ", station)
    page.reload()
    hear(station, dolphins(5, 60, animals=0))
    says(page, r"0:[23]\d\s+to all-clear", station)
    assert (page.locator(".alarm.new").count(), page.evaluate("[notified, tones]")) == (0, [[], 0])

    append_events(
        station.reader.folder, [{"topic": "operation", "time_us": at(9), "action": "shutdown", "note": "<b>"}]
    )
    hear(station, dolphins(65, 35, animals=0))
    says(page, r"None since 12:01:3\d UTC", station)
    expect(page.locator("#alarms")).to_be_hidden()
    station.finish()
    text = " ".join(re.sub("<[^>]+>", " ", report(station.reader.folder)).split())
    listed = text.partition("Alarms and operations")[2].partition("The operator")[0]
    assert re.search("Dolphins raised .* Dolphins acknowledged .* Dolphins cleared Last click .* All clear", listed)
    assert "12:00:09 Shutdown During the alarm: Dolphins. &lt;b&gt;" in listed
    assert re.search("Delay .*No alarm stood", listed)  # it has today's date, and the audio has not


def test_a_lost_input_and_a_silent_station_are_alarms_and_look_stopped(page, stack, start):
    show(page, stack, station := start("alarm.no_audio_s=2"))
    page.evaluate("localStorage['alert:notify'] = true; Notification = class { constructor() { throw Error(); } }; 0")
    hear(station, dolphins(0, 5))
    station.feed(Break("device lost"))
    says(page, r"(?s)(?=.*Cannot hear\s+Since [^\n]*device lost)(?=.*Paused)", station)
    stopped = page.locator("[aria-label='Click level']")
    assert "Not live" in stopped.evaluate("chart => getComputedStyle(chart, '::after').content")
    expect(page.locator("#alarms")).to_contain_text("No word from the station")  # as it is no longer polled


def test_a_type_is_announced_when_it_returns_and_not_when_long_gone(page, stack, start):
    station, port = start("station=Bow"), free_port()
    hear(station, dolphins(0, 2, animals=0))
    status = station.status
    station.status = lambda: status() | {"labels": ["B", "E"]}
    page.add_init_script(SPIES)
    with serving([station.publisher.endpoint], port=port) as url:
        other = page.context.new_page()
        for tab, label in ((page, "Type B"), (other, "Type E")):
            tab.goto(url)
            tab.get_by_text("Also alert me").click()
            until(tab, tab.get_by_label(label).is_visible, station.poll)
        page.get_by_label("Type B").check()
        other.get_by_label("Type E").check()
        for tab in (page, other):
            for label in ("Type B", "Type E"):
                expect(tab.get_by_label(label)).to_be_checked()
        page.get_by_label("Notification").check()
        for count, time_s in ((1, 2), (2, 222)):
            hear(station, dolphins(time_s, 1, animals=0))
            train(station, "B", time_s)
            until(page, lambda n=count: page.evaluate("notified").count("Type B at Bow") == n, station.poll)
        page.evaluate("notified = []")
        hear(station, dolphins(330, 2, animals=0))
    expect(page.locator("#lost")).to_be_visible()
    with serving([station.publisher.endpoint], port=port):
        says(page, "12:05:3. UTC", station)
        assert "Type B at Bow" not in page.evaluate("notified")


def test_stations_are_told_apart_and_their_links_stay_put(page, stack, start):
    first, second = start(), start(name="b")
    show(page, stack, first, second)
    for station in (first, second):
        hear(station, dolphins(0, 2, animals=0))
    first.health["problems"] = ["no GPS fix"]
    says(page, r"clickwatch \(\S+ea\)\s*Listening, no animals heard\s*no GPS fix\s*clickwatch \(\S+eb\)", first, second)
    page.locator(".station").last.focus()
    for seconds in (8, 9):
        says(page, f"No word for ({seconds}|1.) s", first)
    expect(page.locator(".station").last).to_be_focused()
    assert page.locator(".station").evaluate_all("links => links.map(a => a.classList[1])") == ["quiet", "trouble"]


def test_tracks_the_spectrogram_and_clicks_are_drawn_only_while_watched(page, stack, start, tmp_path, monkeypatch):
    asked, answer = [], LiveSound.answer
    monkeypatch.setattr(LiveSound, "answer", lambda *given: asked.append(1) or answer(*given))
    (scene,) = named_scenes("survey", seconds=150, rate=96_000)
    scene.write(tmp_path / "audio")
    station, blocks = start(config=tmp_path / "audio" / "settings.yaml"), list(scene.blocks(0.1))
    for block in blocks[:1_200]:
        station.feed(block)
    show(page, stack, station)
    rest = iter(blocks[1_200:])
    for name in ("Spectrogram", "Waveform of the latest clicks", "Spectrum of the latest clicks", "Bearing tracks"):
        until(page, lambda name=name: page.evaluate(INKED, name) > 50, lambda: station.feed(next(rest)))
    says(page, r"Dolphins, \d+°, \d+ ± \d+ m off the line", station)
    page.get_by_role("link", name="History").click()
    page.wait_for_timeout(1_000)
    before = len(asked)
    page.wait_for_timeout(1_000)
    assert 0 < before == len(asked)


def test_a_refused_token_is_not_a_dead_server(page, start):
    endpoint, port = start().publisher.endpoint, free_port()
    with serving([endpoint], port=port, token="a" * 16) as url:
        page.goto(url)
        expect(page.locator("main h1")).to_be_visible()
    with serving([endpoint], port=port, token="b" * 16):
        expect(page.locator("#lost")).to_contain_text("refuses this page: open the address, with its token")


def test_text_can_be_read_and_controls_can_be_touched(page, stack, start):
    page.set_viewport_size({"width": 360, "height": 740})
    show(page, stack, station := start())
    hear(station, dolphins(0, 5))
    page.get_by_text("Also alert me").click()
    says(page, "Acknowledge", station)
    boxes = [each.bounding_box() for each in page.locator("a, button, select, label.check, summary").all()]
    assert min(min(box["width"], box["height"]) for box in boxes if box) >= 44
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    pairs = [(ink, ground) for ink in ("ink", "soft", "accent", "bad") for ground in ("page", "card")]
    for theme in ("day", "dusk", "night"):
        page.select_option("#theme", theme)
        for pair in [*pairs, ("on-alarm", "alarm"), ("bad", "bad-wash"), ("on-accent", "accent")]:
            assert page.evaluate(CONTRAST, [f"--{name}" for name in pair]) >= 4.5, (theme, pair)
