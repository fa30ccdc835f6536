"""The loop over frames: measure each one's background, pick its clicks in every band, and measure them.

A frame's result depends only on its own second and a moment either side, so there is nothing to warm up.
"""

from collections.abc import Sequence

import numpy as np

from clickwatch.detect import faults
from clickwatch.detect.background import background, count_impulses, has_tones
from clickwatch.detect.filters import DIGITAL_SILENCE, Record, halve, quarter
from clickwatch.detect.picks import PICK, PRECURSOR_S, assign, drop_ripples, insert, keep_loudest, mark_repeats
from clickwatch.detect.samples import FIRST_CHANNEL, Source, read
from clickwatch.detect.shape import Batch, Shapes, measure
from clickwatch.detect.tones import without_tones
from clickwatch.detect.trigger import HOLD_S, LONGEST, SETTLE_S, TRIGGER, pick, rms, set_up, survey
from clickwatch.settings.detector import DetectorSettings, Passband
from clickwatch.values.audio import FULL_SCALE, Block
from clickwatch.values.clicks import LOW_BAND, MAIN_BAND
from clickwatch.values.jit import helper, kernel, variable

FRAMES_PER_S = 10
LEAD_S, TAIL_S = 8e-3, 13e-3  # audio before and after a frame that its picks depend on
BACKGROUND_MARGIN_S = 6e-3  # so that a frame in which the input goes dead at once still has the background before it
BEFORE_S, AFTER_S = (3e-3, 0.5e-3), (1e-3, 5e-3)  # as in CLICK's `before_db` and `after_db`
STEADY_DB = 0.6  # while the prefilter's level stays this close, the background is not measured again
MOSTLY_IN_BAND_DB = 9  # provided it is at most this far over the background; noise in the band alone gives about 3
DENSE_PER_S = 3_000  # more impulses than this are not the ringing of fewer clicks
MOST_PICKS = 2_048  # in a frame: three bands' at the closest that their holds allow, and some to spare
NO_PICKS = variable(0)
MOST_HALVINGS = 5  # for a band that ends at 8 kHz, at a rate of 1 MHz

# Lengths are in samples, and levels are amplitudes where full scale is 1.
STREAM = np.dtype(
    [
        ("rate", "i8"),
        ("lead", "i8"),
        ("tail", "i8"),
        ("most_per_frame", "i8"),
        ("sigmas", "f4"),  # the trigger level, in standard deviations of the noise
        ("least_noise", "f4"),
        ("remove_tones", "?"),
        ("is_searched", "u1", MOST_HALVINGS + 1),  # whether a band works at each halving of the rate
        # The rest changes with the frame.
        ("origin", "i8"),  # the sample number of the buffer's start
        ("size", "i8"),  # of the frame, which begins `lead` later
        ("rung_at", "i8"),  # the latest low click, and the height to which it or a louder one before still rang
        ("ringing", "f4"),
        ("fault", "i8"),
        ("impulses", "i8"),  # if they are dense
        ("repeated", "?"),
        ("silent", "?"),  # the background is digital silence
        ("tonal", "?"),  # the buffer's tones have been found; it is searched once they are cut out
        ("peaks", "i8", MOST_PICKS),
        ("scratch", "f4", LONGEST),
    ],
    align=True,
)


class Scanner:
    def __init__(
        self, settings: DetectorSettings, first: Block, full_scale_db: Sequence[float], least_db: float | None
    ) -> None:
        rate, dtype = first.rate, first.samples.dtype
        self.bands: list[Passband] = settings.bands_at(rate)
        self._triggers, self._stream = np.zeros(len(self.bands), TRIGGER), np.zeros(1, STREAM)
        for trigger, band, scale_db in zip(self._triggers.view(np.recarray), self.bands, full_scale_db, strict=True):
            set_up(trigger, band, rate, settings)
            trigger.full_scale_db = scale_db
            droop = np.sinc(band.high_hz / rate * 2**trigger.halvings) / np.sinc(band.high_hz / rate)  # by halving
            trigger.least_level = 0 if least_db is None else droop * 10 ** ((least_db - scale_db) / 20) / 2
        stream = self._stream.view(np.recarray)[0]
        self.lead, self.tail = stream.lead, stream.tail = round(LEAD_S * rate), round(TAIL_S * rate)
        self._rate = stream.rate = rate
        stream.most_per_frame = settings.max_clicks_per_s // FRAMES_PER_S
        stream.sigmas, stream.remove_tones = settings.threshold_sigmas, settings.remove_tones
        stream.least_noise = max(0.5 / FULL_SCALE[dtype] if dtype.kind == "i" else 0, float(DIGITAL_SILENCE))
        stream.is_searched[self._triggers["halvings"]] = True
        room = self.lead + rate // FRAMES_PER_S + 2 * self.tail  # a tile may run past the end
        self._signals = np.zeros((self._triggers["halvings"].max() + 1, room), np.float32)
        self._found = np.zeros(MOST_PICKS, PICK)

    def search(
        self, source: Source, edges: np.ndarray, frames: np.ndarray, first: int, shapes: Shapes, batch: Batch
    ) -> tuple[int, int, np.ndarray]:
        """Fill in the levels of `frames` from `first` on, as far as `batch` has room for their clicks.

        Returns the next frame, the number of clicks, and which frames had tones.
        """
        count, tonal = 0, np.zeros(len(frames), bool)
        work = self._stream, self._triggers, self._signals, self._found
        while True:
            first, count = _scan(*work, source, edges, frames, first, shapes, batch, count)
            if not self._stream["tonal"][0]:
                return first, count, tonal
            buffer = self._signals[0, : self.lead + edges[first + 1] - edges[first] + self.tail]
            buffer[:], tonal[first] = without_tones(buffer, self._rate), True


@kernel
def _scan(
    streams: np.ndarray,
    triggers: np.ndarray,
    signals: np.ndarray,
    found: np.ndarray,
    source: Source,
    edges: np.ndarray,
    frames: np.ndarray,
    first: int,
    shapes: Shapes,
    batch: Batch,
    count: int,
) -> tuple[int, int]:
    """Returns the next frame and the number of picks. It stops at a frame with tones, for NumPy's FFT to cut out."""
    stream, picks = streams[0], batch.picks
    for frame in range(first, len(frames)):
        if count + stream.most_per_frame > len(picks):
            return frame, count
        cleaned, new_second = stream.tonal, edges[frame] % stream.rate == 0 or edges[frame] == source.first
        stream.origin, stream.size = edges[frame] - stream.lead, edges[frame + 1] - edges[frame]
        if not cleaned:
            read(source, stream.origin, signals[0, : stream.lead + stream.size + stream.tail], FIRST_CHANNEL)
            if new_second:
                history = stream.scratch[: min(faults.LONGEST_BUFFER + faults.PATTERN, edges[frame + 1] - source.first)]
                read(source, edges[frame + 1] - len(history), history, FIRST_CHANNEL)
                stream.repeated = faults.repeats(history)
        upcoming = source.newest[max(edges[frame + 1] + stream.tail - source.middle, 0) * source.channels :]
        if _survey(stream, triggers, signals, upcoming) or new_second:
            _measure(stream, triggers, signals, source.first - stream.origin, source.stop - stream.origin)
            if stream.tonal:
                return frame, count
        kept = _search(stream, triggers, signals, found, frames[frame], cleaned)
        for row in range(kept):
            click = found[row]
            if not stream.silent and _is_edge(stream, triggers[click.trigger], signals[0], source, click.at, cleaned):
                continue
            picks[count] = click
            measure(shapes, signals[0], batch, count)
            picks[count].at, picks[count].frame = picks[count].at + stream.origin, frame
            count += 1
    return len(frames), count


@helper
def _searched(stream: Record, trigger: Record) -> tuple[int, int]:
    """It begins early, to see a click that began in the last frame, and ends late, to see what a precursor precedes."""
    start, stop = stream.lead - int(SETTLE_S * stream.rate), stream.lead + stream.size + int(PRECURSOR_S * stream.rate)
    return start >> trigger.halvings, stop >> trigger.halvings


@helper
def _survey(stream: Record, triggers: np.ndarray, signals: np.ndarray, upcoming: np.ndarray) -> bool:
    """Whether the background may have changed since it was measured."""
    length, changed = stream.lead + stream.size + stream.tail, stream.tonal or stream.silent or stream.impulses > 0
    done = 0
    while done < len(signals) - 1:
        if stream.is_searched[done + 1]:
            halve(signals[done], signals[done + 1], length >> done + 1)
            done += 1
        else:
            quarter(signals[done], signals[done + 2], length >> done + 2)
            done += 2
    for trigger in triggers:
        start, stop = _searched(stream, trigger)
        survey(trigger, signals[trigger.halvings], start, stop, upcoming)
        upcoming = upcoming[stop - start :]
        changed |= abs(trigger.loudness_db - trigger.measured_db) > STEADY_DB
        changed |= trigger.loudness_db > 20 * np.log10(trigger.noise) + MOSTLY_IN_BAND_DB
    return changed


@helper
def _measure(stream: Record, triggers: np.ndarray, signals: np.ndarray, first: int, stop: int) -> None:
    """The frame's faults, tones and backgrounds. The stream's own samples lie from `first` to `stop` in the buffer."""
    cleaned, stream.tonal, margin = stream.tonal, False, int(BACKGROUND_MARGIN_S * stream.rate)
    first, stop = max(first, stream.lead - margin), min(stop, stream.lead + stream.size + margin)
    if not cleaned and stream.size >= faults.PROBES:
        frame = signals[0, stream.lead : stream.lead + stream.size]
        stream.fault = faults.level_fault(frame, stream.scratch)
        stream.impulses = count_impulses(frame, stream.least_noise, stream.scratch)
        stream.impulses *= stream.impulses > DENSE_PER_S // FRAMES_PER_S
    for trigger in triggers:
        x, start, end = signals[trigger.halvings], first >> trigger.halvings, (stop - 1 >> trigger.halvings) + 1
        sigma = background(trigger.fir, x, start, end, stream.scratch)
        if stream.remove_tones and not cleaned and not stream.tonal and sigma > 0:
            stream.tonal = has_tones(trigger.fir, x, start, end, stream.scratch)
        if trigger.band == MAIN_BAND:
            stream.silent = sigma == 0
        trigger.noise = max(sigma, stream.least_noise)
        trigger.level = max(trigger.noise * stream.sigmas, trigger.least_level)
        trigger.measured_db = np.inf if cleaned else trigger.loudness_db


@helper
def _search(
    stream: Record, triggers: np.ndarray, signals: np.ndarray, found: np.ndarray, frame: Record, cleaned: bool
) -> int:
    """Fill in a FRAME, whose `rate` stays 0 if the input is dead. Returns how many clicks are in `found`."""
    start, stop = stream.lead, stream.lead + stream.size
    if faults.is_constant(signals[0, start:stop]) and (stream.silent or stream.size > stream.lead):
        return 0
    count = NO_PICKS
    for number in range(len(triggers)):
        trigger = triggers[number]
        _note_levels(frame, trigger)
        first, end = _searched(stream, trigger)
        for peak in stream.peaks[: pick(trigger, signals[trigger.halvings], first, end, stream.peaks)]:
            if assign(triggers, signals, peak << trigger.halvings, number, found[count]):
                count = insert(triggers, found, count)
    if cleaned:
        count = drop_ripples(found[:count], stream.rate)
    for click in found[:count]:
        if start <= click.at < stop:
            _note_surroundings(click, triggers[click.trigger], signals, stream.rate)
    mark_repeats(triggers, found[:count], start, stop, stream)
    picked = 0
    for row in range(count):
        found[picked] = found[row]
        picked += start <= found[row].at < stop
    kept = keep_loudest(found[:picked], stream.most_per_frame)
    frame.rate, frame.thinned = stream.rate, max(stream.impulses, picked) - kept
    frame.fault = stream.fault or stream.repeated * faults.REPEATED
    return kept


@helper
def _note_levels(frame: Record, trigger: Record) -> None:
    threshold_db = 20 * np.log10(2 * trigger.level) + trigger.full_scale_db
    if trigger.band == MAIN_BAND:
        frame.noise_db, frame.threshold_db = 20 * np.log10(trigger.noise) + trigger.full_scale_db, threshold_db
    elif trigger.band == LOW_BAND:
        frame.low_threshold_db = threshold_db
    else:
        frame.high_threshold_db = threshold_db


@helper
def _note_surroundings(click: Record, trigger: Record, signals: np.ndarray, rate: int) -> None:
    x, at, own_rate = signals[trigger.halvings], click.at >> trigger.halvings, rate >> trigger.halvings
    click.noise, click.level = trigger.noise, trigger.level
    click.before = rms(trigger, x, at - int(BEFORE_S[0] * own_rate), at - int(BEFORE_S[1] * own_rate))
    click.after = rms(trigger, x, at + int(AFTER_S[0] * own_rate), at + int(AFTER_S[1] * own_rate))


@helper
def _is_edge(stream: Record, trigger: Record, raw: np.ndarray, source: Source, at: int, cleaned: bool) -> bool:
    """Whether a peak is only where digital silence begins or ends, or where the stream's end cuts a loud sound off."""
    gap, length = 2 * trigger.fir.reach << trigger.halvings, int(HOLD_S * stream.rate)
    early, late = at - gap - length, at + gap
    if stream.origin + early < source.first or stream.origin + late + length > source.stop:
        return cleaned or trigger.band == LOW_BAND
    return faults.is_constant(raw[early : early + length]) or faults.is_constant(raw[late : late + length])
