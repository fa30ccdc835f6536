"""A short trial of an input, and what it says about hearing dolphins there."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from clickwatch.audio.live import DeviceSource, Layout, PipeSource
from clickwatch.audio.quality import FAULTS, Channel, InputMonitor
from clickwatch.detect.listener import Listener
from clickwatch.navigation.source import open_fixes
from clickwatch.service.process import wait_for
from clickwatch.service.warm_up import warm_up_detector
from clickwatch.settings import Settings
from clickwatch.values.audio import Break
from clickwatch.values.clicks import Heard
from clickwatch.values.events import Event

MOST_CLICKS_BELOW_HZ = 40_000
HIGHEST_THRESHOLD_DB = 140  # peak to peak, re 1 µPa: 20 dB over the level at which sites are compared
FAINT_16_BIT_DBFS = -84  # two steps, rms
BUSY_CLICKS_PER_S = 200

Finding = tuple[Literal["ok", "warn", "FAIL"], str]


@dataclass
class InputTrial:
    seconds: float = 0
    fault: str | None = None
    channels: list[Channel] = field(default_factory=list)
    heard: list[Heard] = field(default_factory=list)
    gps: Event = field(default_factory=dict)


def listen(source: DeviceSource | PipeSource, settings: Settings, seconds: float) -> InputTrial:
    """Stops at the first fault in the audio."""
    if not (fixes := open_fixes(settings.position)):
        return _listen(source, settings, seconds)
    with closing(fixes):
        return replace(_listen(source, settings, seconds), gps=fixes.health())


def _listen(source: DeviceSource | PipeSource, settings: Settings, seconds: float) -> InputTrial:
    warm_up_detector(settings, Layout.of(settings))
    trial, listener, monitor = InputTrial(), Listener(settings), InputMonitor()
    while trial.seconds < seconds - 1e-6 and not (trial.fault or source.ended):
        wait_for(source.fileno())
        for item in source.read():
            if isinstance(item, Break):
                trial.fault = item.cause
            else:
                trial.seconds += len(item) / item.rate
                monitor.add(item)
                trial.heard += [heard for heard in listener.feed(item) if isinstance(heard, Heard)]
    trial.channels = monitor.measure(settings.detector.low_hz, settings.detector.high_hz) or []
    return trial


def judge(trial: InputTrial, settings: Settings) -> Iterator[Finding]:
    layout = Layout.of(settings)
    if trial.gps.get("fix"):
        yield "ok", "the GPS has a fix"
    elif "fix" in trial.gps:
        yield "warn", f"no position from {settings.position.nmea}: {trial.gps['error'] or 'no fix was received'}"
    if not trial.channels:
        yield "FAIL", f"no audio: {trial.fault or 'the input ended'}"
        return
    if trial.fault:
        yield "FAIL", f"audio broke off after {trial.seconds:.1f} s: {trial.fault}"
    else:
        yield "ok", f"{trial.seconds:.1f} s of unbroken audio at {layout.rate} Hz"
    if layout.rate / 2 < MOST_CLICKS_BELOW_HZ:
        yield "warn", f"this rate stops at {layout.rate / 2000:g} kHz, under most of a click; use 96000 Hz or more"
    for number, channel in enumerate(trial.channels):
        if channel.state == "ok":
            yield "ok", f"channel {number}: {channel}"
        else:
            is_needed = number == 0 or settings.array.spacing_m
            yield "FAIL" if is_needed else "warn", f"channel {number} {FAULTS[channel.state]} ({channel})"
    first = trial.channels[0]
    if layout.format == "int16" and first.state == "ok" and (first.level_dbfs or 0) < FAINT_16_BIT_DBFS:
        yield "warn", "the background barely moves the converter; raise the gain, or set capture.format to int32"
    if trial.heard:
        yield from _judge_hearing(trial, settings)
    elif first.state == "ok":
        yield "FAIL", "the detector heard nothing but digital silence, or too little audio"


def _judge_hearing(trial: InputTrial, settings: Settings) -> Iterator[Finding]:
    frames = np.concatenate([heard.frames for heard in trial.heard])
    noise_db, threshold_db = np.median(frames["noise_db"]), np.median(frames["threshold_db"])
    unit = settings.calibration.level_reference
    text = f"noise {noise_db:.0f} {unit} in the click band; clicks are heard from {threshold_db:.0f} {unit}"
    if settings.calibration.calibrated:
        yield ("FAIL", f"{text}, so only very near ones") if threshold_db > HIGHEST_THRESHOLD_DB else ("ok", text)
    else:
        yield ("FAIL", f"{text}, which is past full scale") if threshold_db > 6 else ("ok", text)
        yield "warn", "no calibration, so levels will not compare with other sites; set calibration.full_scale_db"
    clicks = sum(len(heard.clicks) for heard in trial.heard)
    if clicks > BUSY_CLICKS_PER_S * trial.seconds:
        yield "warn", f"{clicks / trial.seconds:.0f} impulses a second; look for electrical noise"
    else:
        yield (
            "ok",
            f"{clicks} impulses heard" + ("" if clicks else "; tap the hydrophone to prove that it is connected"),
        )
