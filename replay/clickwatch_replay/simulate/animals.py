"""The toothed whales that can be added to a scene."""

from dataclasses import replace
from typing import Any

import numpy as np

from clickwatch.values.time import SECOND_US
from clickwatch_replay.simulate.pulses import BEAKED_WHALE, SPERM_WHALE, TYPES, ClickType
from clickwatch_replay.simulate.recording import Recording
from clickwatch_replay.simulate.render import MARGIN_S
from clickwatch_replay.simulate.rhythms import Codas, Echolocation
from clickwatch_replay.simulate.sea import Swim
from clickwatch_replay.simulate.source import Curve, Source
from clickwatch_replay.simulate.species import SPECIES, Species, species_of

Kind = str | ClickType | Species


class Animals(Recording):
    def dolphin(
        self,
        kind: str | ClickType = "E",
        *,
        level_db: Curve = 136,
        ici_s: float | None = None,
        roughness: float = 0.02,
        drift: float = 0.1,
        scan_db: float = 4,
        ringing_s: float = 0,
        echo_s: float | None = None,
        echo_gain: float = -0.4,
        fade_every_s: float | None = None,
        fade_s: float = 0.5,
        buzz_every_s: float | None = None,
        **where: Any,
    ) -> Source:
        """One animal of type A to G, or of your own `ClickType`.

        The interval is within 6 % of the type's unless given; `roughness` is its share of jitter from click to click
        and `drift` that of its slow swing. In a fade the animal turns away and is not heard. A buzz ends in a pause.
        """
        label, click_type = (kind, TYPES[kind]) if isinstance(kind, str) else (None, kind)
        ici_s = ici_s or click_type.ici_s * self._next_rng().uniform(0.94, 1.06)
        rhythm = Echolocation(ici_s, roughness, drift, scan_db, fade_every_s, fade_s, buzz_every_s)
        source = self._add("dolphin", click_type.pulse, rhythm, level_db, ringing_s=ringing_s, **where)
        source.label, source.group, source.facts["ici_s"] = label, "dolphin", ici_s
        if echo_s:
            if not 0 < echo_s < MARGIN_S - 0.05:
                raise ValueError(f"an echo comes within {MARGIN_S - 0.05} s")
            source.echoes = ((echo_s, echo_gain),)
        return source

    def passed_dolphin(
        self,
        kind: str | ClickType = "E",
        *,
        abeam_s: float,
        distance_m: float,
        swim_m_s: complex = 0,
        level_db: float = 142,
        **options: Any,
    ) -> Source:
        """A dolphin that the `voyage` tows the array past, `distance_m` to starboard, and `level_db` loud there."""
        if self.voyage is None:
            raise ValueError("give the scene a voyage first")
        seen = self.voyage.sight_line(abeam_s, distance_m, swim_m_s)
        source = self.dolphin(
            kind,
            level_db=lambda seconds: level_db - 20 * np.log10(np.abs(seen(seconds) / distance_m)),
            bearing_deg=lambda seconds: np.abs(np.angle(seen(seconds), deg=True)),
            **options,
        )
        source.facts |= {"distance_m": distance_m, "abeam_us": self.start_us + round(abeam_s * SECOND_US)}
        return source

    def animal(
        self,
        kind: Kind,
        *,
        level_db: Curve = 136,
        ici_s: float | None = None,
        roughness: float | None = None,
        scan_db: float = 4,
        fade_every_s: float | None = None,
        fade_s: float = 0.5,
        buzz_every_s: float | None = None,
        **options: Any,
    ) -> Source:
        """One of the SPECIES, heard at a given level and by one path. The options are as for `dolphin`.

        A sperm whale's click is followed by weaker pulses from inside its head, which count as echoes.
        """
        species, rng = species_of(kind), self._next_rng()
        ici_s = ici_s or species.ici_s * rng.uniform(0.9, 1.1)
        roughness = species.roughness if roughness is None else roughness
        rhythm = Echolocation(ici_s, roughness, 0.1, scan_db, fade_every_s, fade_s, buzz_every_s)
        name = {"nbhf": "porpoise", "beaked": "beaked_whale", "sperm": "sperm_whale"}.get(species.group, "dolphin")
        source = self._add(name, species.pulse, rhythm, level_db, group=species.group, **{"ripple_db": 0.7} | options)
        source.label, source.facts["ici_s"] = kind if isinstance(kind, str) else None, ici_s
        if species.group == "sperm":
            head_s = rng.uniform(0.003, 0.007)
            source.echoes = tuple((head_s * number, 0.35**number) for number in (1, 2, 3))
        return source

    def swimmer(
        self,
        kind: Kind = "E",
        *,
        range_m: float = 300,
        depth_m: float | None = None,
        aspect_deg: float | None = None,
        **options: Any,
    ) -> Source:
        """An `animal` that swims near the `rig`. Its beam, the water and the echoes decide what is heard.

        It starts `range_m` away across the water, heading `aspect_deg` off the hydrophone, or within 40° of it.
        """
        species, rng = species_of(kind), np.random.default_rng([self.seed, len(self.sources), 5])
        depth_m = species.depth_m * rng.uniform(0.6, 1.3) if depth_m is None else depth_m
        aspect_deg = rng.uniform(-40, 40) if aspect_deg is None else aspect_deg
        swim = Swim(self.rig, range_m, depth_m, aspect_deg, species.head_m, rng)
        defaults = {"level_db": species.source_db, "ringing_s": 0.001}
        source = self.animal(kind, swim=swim, **defaults | options)
        source.facts |= {"range_m": range_m, "depth_m": swim.depth_m}
        return source

    def porpoise(self, **options: Any) -> Source:
        return self.animal("harbour_porpoise", **options)

    def beaked_whale(self, *, level_db: Curve = 134, ici_s: float = 0.35, **options: Any) -> Source:
        whale = replace(SPECIES["cuviers"], pulse=BEAKED_WHALE, roughness=0.04)
        return self.animal(whale, level_db=level_db, ici_s=ici_s, **options)

    def sperm_whale(self, *, level_db: Curve = 140, **options: Any) -> Source:
        """Clicks 0.5 to 2 s apart. A far whale's ring: try `ringing_s=0.15, ringing_db=-3`."""
        whale = replace(SPECIES["sperm_whale"], pulse=SPERM_WHALE, ici_s=self._next_rng().uniform(0.65, 1.55))
        return self.animal(whale, level_db=level_db, **{"ringing_s": 0.001, "scan_db": 3} | options)

    def codas(
        self, *, intervals_s: tuple[float, ...] = (0.4, 0.4, 0.2, 0.2), every_s: float = 4, **options: Any
    ) -> Source:
        """A sperm whale that socialises. The default is the five-click pattern that is known as 1+1+3."""
        source = self.sperm_whale(**options)
        source.rhythm, source.facts["ici_s"] = Codas(intervals_s, every_s), float(np.median(intervals_s))
        return source
