"""Toothed whales, sketched from textbook figures. They are not measurements of any population."""

from dataclasses import dataclass

from clickwatch_replay.simulate.pulses import TYPES, Chirp, ClickType, Impulse, Pulse, Resonances


@dataclass(frozen=True)
class Species:
    group: str
    pulse: Pulse
    ici_s: float
    source_db: float  # peak to peak at 1 m, on the beam's axis
    head_m: float  # the radius of the piston that would make its beam
    depth_m: float  # at which it usually clicks
    roughness: float = 0.03  # the share by which one interval differs from the usual one


KILLER_WHALE = Impulse(((2, -28), (9, -8), (17, 0), (35, -3), (90, -24)))
COMMON_DOLPHIN = Impulse(((8, -32), (22, -7), (38, 0), (70, -3), (150, -24)))
BOTTLENOSE = Impulse(((6, -32), (25, -9), (60, -2), (105, 0), (170, -22)))
SPERM_WHALE_ON_AXIS = Impulse(((1, -18), (3, -6), (11, 0), (18, -7), (40, -38)))

SPECIES = {
    "killer_whale": Species("dolphin", KILLER_WHALE, 0.25, 215, 0.11, 40),
    "pilot_whale": Species("dolphin", Resonances(((28, 16, 0), (13, 4, -9), (50, 25, -7))), 0.17, 212, 0.07, 200),
    "rissos_dolphin": Species("dolphin", TYPES["B"].pulse, 0.13, 214, 0.05, 100),
    "common_dolphin": Species("dolphin", COMMON_DOLPHIN, 0.06, 212, 0.04, 30),
    "bottlenose": Species("dolphin", BOTTLENOSE, 0.08, 218, 0.045, 12),
    "harbour_porpoise": Species("nbhf", Resonances(((131, 13, 0),)), 0.06, 190, 0.04, 12, 0.04),
    "dalls_porpoise": Species("nbhf", Resonances(((136, 5, 0),)), 0.12, 185, 0.04, 40, 0.04),
    "kogia": Species("nbhf", Resonances(((122, 8, 0),)), 0.11, 192, 0.05, 300),
    "cuviers": Species("beaked", Chirp(22, 58, 380e-6), 0.43, 222, 0.14, 900),
    "blainvilles": Species("beaked", Chirp(22, 52, 480e-6), 0.3, 215, 0.12, 800),
    "gervais": Species("beaked", Chirp(30, 64, 420e-6), 0.28, 215, 0.11, 800),
    "sowerbys": Species("beaked", Chirp(54, 84, 330e-6), 0.13, 212, 0.09, 700),
    "sperm_whale": Species("sperm", SPERM_WHALE_ON_AXIS, 0.8, 232, 0.4, 700),
}


def species_of(kind: str | ClickType | Species) -> Species:
    """A name in SPECIES, or a dolphin of one of the TYPES or of your own type."""
    if isinstance(kind, str):
        if kind not in SPECIES and kind not in TYPES:
            raise ValueError(f"no animal is called {kind!r}; choose from {', '.join([*SPECIES, *TYPES])}")
        kind = SPECIES.get(kind) or TYPES[kind]
    return kind if isinstance(kind, Species) else Species("dolphin", kind.pulse, kind.ici_s, 212, 0.04, 50)
