"""The few numbers of each click from which presence is judged."""

import numpy as np

from clickwatch.groups.features import moments
from clickwatch.groups.look import GROUP_COUNT, WHOLE
from clickwatch.groups.pulses import SERIES, pulses_of
from clickwatch.values.clicks import GROUPS, HZ_PER_BIN, LOW_BAND, MAIN_BAND
from clickwatch.values.jit import kernel
from clickwatch.values.logarithm import DB_PER_LOG, quick_log

CUE = np.dtype(
    [
        ("time_us", "i8"),
        ("chance", "f4"),  # from its look alone, that the group being tested made it
        ("rival", "f4"),  # that another group did
        ("energy_db", "f4"),  # unlike a sharp click's height, this does not depend on where the samples fall
        ("snr_db", "f4"),
        ("pitch", "f4"),  # natural logarithm of the frequency in the middle of its spectrum's top
        ("pulses", "u1"),  # how many it has, and how far apart; measured only for sperm whales
        ("rings", "?"),  # for milliseconds, as a far sperm whale's does
        ("spacing_us", "i2"),
    ],
    align=True,
)
POSSIBLE, LIKELY = 0.05, 0.5  # chances with which a click may join a run, and is counted outside one
SURE = 0.85  # and with which it counts without a rhythm
DOLPHIN, SPERM = GROUPS.index("dolphin"), GROUPS.index("sperm")
# A click could be from the same source as some others if its pitch is this near theirs, and it is not this much weaker.
ALIKE_PITCH, ALIKE_DB = 0.35, 6
HIGHEST_PULSED_HZ = 14_000  # above it, even pulses are more often a dolphin's echoes in shallow water
RINGING_DB, AUDIBLE_DB = -14, 9  # the least sound after a click that rings: against its peak, and the background
AS_SPERM = 0.35  # the share of a click's likeness to a sperm whale's that also counts for a dolphin


@kernel
def fill_cues(table: np.ndarray, spectra: np.ndarray, cues: np.ndarray, count: int) -> tuple[int, int, int]:
    """Add to the `count` in each group's row of CUE, bar the repeats that the detector marked.

    Returns the new count, the last time, and a bit for each group that may have made one of these clicks.
    """
    last_us = groups = 0
    for index in range(len(table)):
        click, whales = table[index], 0
        if click.echo:
            continue
        for group in range(GROUP_COUNT):
            whales += click.likeness[group]
        energy, _, column = moments(table, spectra, index)
        energy_db, pitch = click.spectrum_peak_db + DB_PER_LOG * quick_log(energy), quick_log(column * HZ_PER_BIN)
        for group in range(GROUP_COUNT):
            cue = cues[group, count]
            cue.chance, cue.rival = click.likeness[group] / WHOLE, (whales - click.likeness[group]) / WHOLE
            cue.time_us, cue.energy_db, cue.snr_db, cue.pitch = click.time_us, energy_db, click.snr_db, pitch
            cue.pulses, cue.spacing_us, cue.rings = 1, 0, False
        own = cues[SPERM, count]
        if click.band == LOW_BAND or (own.chance >= LIKELY and column * HZ_PER_BIN < HIGHEST_PULSED_HZ):
            own.pulses, own.spacing_us = pulses_of(table, index)
            own.rings = click.band == LOW_BAND and click.after_db > max(RINGING_DB, AUDIBLE_DB - click.snr_db)
        if own.pulses == SERIES:  # this tells more than the look of the first pulse
            own.chance, own.rival, cues[DOLPHIN, count].chance = max(own.chance, SURE), 0, 0
        elif click.band == MAIN_BAND:  # a big dolphin's far clicks look like a sperm whale's, so rhythm must decide
            cue, sperm = cues[DOLPHIN, count], click.likeness[SPERM] / WHOLE
            cue.chance, cue.rival = cue.chance + AS_SPERM * sperm, cue.rival - sperm
        for group in range(GROUP_COUNT):
            groups |= (cues[group, count].chance >= POSSIBLE) << group
        count, last_us = count + 1, click.time_us
    return count, last_us, groups


def alike(own: np.ndarray, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of the rest that are loud enough to be from the same source, and those of them that have its pitch."""
    loud = rest.compress(rest["energy_db"] > own["energy_db"].sum() / len(own) - ALIKE_DB)
    return loud, loud.compress(np.abs(loud["pitch"] - own["pitch"].sum() / len(own)) < ALIKE_PITCH)
