"""From each band's peaks to one list of clicks: which band reports each, and which only repeat another.

Positions here count samples of the audio from the start of the buffer. `signals` holds that buffer at each halving.
"""

import numpy as np

from clickwatch.detect.filters import Record, first_reaching
from clickwatch.detect.trigger import band_height
from clickwatch.values.clicks import LOW_BAND
from clickwatch.values.jit import helper

NOISE_PEAK = 3.5  # standard deviations that noise alone reaches beside a click
CLAIM = 0.7  # of its trigger level, at which a band can take a click that another band found
# A sperm whale's click has a weak first pulse, the main one, weaker ones 2 to 9 ms apart, and then reverberation.
WEAKER = 10 ** (-2 / 20)  # than the main pulse
PRECURSOR_S, PULSES_S, RINGING_S = 8e-3, 25e-3, 0.12  # the longest gaps between those
RINGING_DB_PER_S = 50  # the slowest decay
STILL_RINGING, SWELL = 1.4, 2  # while the sound stays this far over the background, a near peak can be this much louder
SMEAR, SMEAR_S = 0.2, 3e-3  # cutting out a tone leaves ripples beside a click, under this share of it

PICK = np.dtype(
    [
        ("at", "i8"),
        ("trigger", "i8"),  # the place of its band's
        ("frame", "i8"),
        ("height", "f4"),
        ("power", "f4"),  # over the noise, and weighted by its band
        ("noise", "f4"),
        ("level", "f4"),
        ("before", "f4"),  # rms
        ("after", "f4"),
        ("echo", "?"),
    ],
    align=True,
)


@helper
def assign(triggers: np.ndarray, signals: np.ndarray, at: int, finder: int, click: Record) -> bool:
    """Give a peak to the band in which it is loudest. False if that is neither its finder nor a side band.

    The main band leaves a click only on clear evidence, so that a dolphin's stay there however faint they are.
    """
    click.power, reach = -np.inf, triggers[finder].hold << triggers[finder].halvings
    for number in range(len(triggers)):
        trigger = triggers[number]
        centre, half = at >> trigger.halvings, (reach >> trigger.halvings) // 2
        start, stop = centre - half, centre + half + 1
        size = band_height(trigger, signals[trigger.halvings], start, stop)
        power = trigger.weight * (size**2 - (NOISE_PEAK * trigger.noise) ** 2)
        if power > click.power and (number == finder or size >= CLAIM * trigger.level):
            peak = centre if number == finder else first_reaching(trigger.filtered, start, stop, size)
            click.power, click.trigger, click.height, click.echo = power, number, abs(trigger.filtered[peak]), False
            click.at = (peak << trigger.halvings) + (1 << trigger.halvings) // 2
    return click.trigger == finder or click.trigger > 0


@helper
def insert(triggers: np.ndarray, picks: np.ndarray, count: int) -> int:
    """Put the pick at `count` in time order, unless its click is there already. Returns the new count."""
    at, place = picks[count].at, count
    while place and picks[place - 1].at > at:
        place -= 1
    for other in range(max(place - 1, 0), min(place + 1, count)):
        side = triggers[max(picks[other].trigger, picks[count].trigger)]
        if side.band and abs(picks[other].at - at) < side.hold << side.halvings:
            if picks[count].power > picks[other].power:
                picks[other] = picks[count]
            return count
    for later in range(count + 1, place, -1):
        picks[later] = picks[later - 1]
    if place < count:
        picks[place] = picks[count + 1]
    return count + 1


@helper
def drop_ripples(picks: np.ndarray, rate: int) -> int:
    """Move the others to the front, and return how many."""
    kept, reach = 0, SMEAR_S * rate
    for row in range(len(picks)):
        click, ripple, other = picks[row], False, row + 1
        while other < len(picks) and picks[other].at - click.at < reach:
            ripple, other = ripple or click.height < SMEAR * picks[other].height, other + 1
        if kept and click.at - picks[kept - 1].at < reach:
            ripple |= click.height < SMEAR * picks[kept - 1].height
        if not ripple:
            picks[kept] = click
            kept += 1
    return kept


@helper
def mark_repeats(triggers: np.ndarray, picks: np.ndarray, start: int, stop: int, stream: Record) -> None:
    """Set `echo` on the low picks from `start` to `stop` that are lesser parts of a louder one."""
    for row in range(len(picks)):
        click = picks[row]
        if triggers[click.trigger].band != LOW_BAND or not start <= click.at < stop:
            continue
        gap_s, other = (stream.origin + click.at - stream.rung_at) / stream.rate, row + 1
        trigger = triggers[click.trigger]
        still_rings = click.before > STILL_RINGING * min(trigger.noise, trigger.earlier_noise)
        follows = gap_s < (RINGING_S if still_rings else PULSES_S)
        ringing = stream.ringing * 10 ** (-RINGING_DB_PER_S * gap_s / 20) if follows else 0.0
        while other < len(picks) and picks[other].at - click.at < PRECURSOR_S * stream.rate:
            click.echo |= picks[other].trigger == click.trigger and click.height < WEAKER * picks[other].height
            other += 1
        if ringing or not click.echo:
            stream.ringing, stream.rung_at = max(ringing, click.height), stream.origin + click.at
        click.echo |= click.height < (SWELL if still_rings and gap_s < PULSES_S else WEAKER) * ringing


@helper
def keep_loudest(picks: np.ndarray, most: int) -> int:
    """Move the loudest `most` to the front, still in time order."""
    count = len(picks)
    while count > most:
        weakest = 0
        for i in range(count):
            if picks[i].height < picks[weakest].height:
                weakest = i
        count -= 1
        for i in range(weakest, count):
            picks[i] = picks[i + 1]
    return count
