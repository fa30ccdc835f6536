"""Write config/gulf-of-mexico-sketch.json: types A to G, drawn from their descriptions in Frasier et al. (2017).

The paper gives each type's peaks and interval but not how wide the peaks are, so the members span a range of widths.
"""

from pathlib import Path

import numpy as np

from clickwatch.store.library_file import write_library
from clickwatch.types.library import Library, Template
from clickwatch.values.clicks import HZ_PER_BIN
from clickwatch.values.events import UNKNOWN
from clickwatch.values.nodes import Node
from clickwatch_replay.simulate.pulses import TYPES, ClickType, Resonances

RATE, LOW_HZ, HIGH_HZ = 200_000, 10_000, 70_000
MEMBERS = 24
BROAD_KHZ = 5
SPECIES = {
    "A": "perhaps short-finned pilot whale",
    "B": "Risso's dolphin",
    "C": "perhaps false killer whale",
    "E": "perhaps Stenella",
    "F": "perhaps Stenella",
}
DESCRIPTION = (
    "A sketch of types A-G, drawn from their descriptions in Frasier et al. 2017 (doi:10.1371/journal.pcbi.1005823). "
    "It holds no recorded clicks and is not the authors' templates: treat its labels as hints."
)


def member(click_type: ClickType, widening: float, rng: np.random.Generator) -> Node:
    assert isinstance(click_type.pulse, Resonances)
    tuning = rng.normal(1, 0.015)
    peaks = tuple(
        (khz * tuning, width * (widening if width > BROAD_KHZ else 1), height + rng.normal(0, 1.5))
        for khz, width, height in click_type.pulse.peaks
    )
    size = RATE // HZ_PER_BIN
    wave = Resonances(peaks).modes((np.arange(size) - size // 4) / RATE).sum(axis=0)
    amplitude = np.abs(np.fft.rfft(wave))
    spectrum_db = 20 * np.log10(amplitude / amplitude.max() + 0.01)
    ici_s = round(click_type.ici_s * rng.lognormal(0, 0.1), 3)
    return Node(0, 0, LOW_HZ, HIGH_HZ, (spectrum_db - spectrum_db.max()).astype(np.float32), ici_s, UNKNOWN, None)


def sketch() -> Library:
    rng = np.random.default_rng(2017)
    widenings = np.geomspace(0.8, 2, MEMBERS)
    templates = (
        Template(label, tuple(member(click_type, widening, rng) for widening in widenings), SPECIES.get(label))
        for label, click_type in TYPES.items()
    )
    return Library(tuple(templates), DESCRIPTION)


if __name__ == "__main__":
    write_library(sketch(), Path(__file__).parent.parent / "config" / "gulf-of-mexico-sketch.json")
