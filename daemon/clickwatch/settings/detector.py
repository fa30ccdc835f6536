"""What counts as a click."""

from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from clickwatch.settings.section import Section
from clickwatch.values.clicks import HIGH_BAND, LOW_BAND, MAIN_BAND

MAIN_HZ, LOW_HZ, HIGH_HZ = (10_000, 90_000), (2_000, 20_000), (100_000, 160_000)
LEAST_HIGH_RATE = 240_000  # a porpoise's click begins at about 115 kHz


class Passband(NamedTuple):
    number: int  # as in a click's `band`
    low_hz: float
    high_hz: float


class DetectorSettings(Section):
    """Levels in dB re 1 µPa apply only with a calibration; without one the trigger follows the background."""

    low_hz: float = Field(MAIN_HZ[0], ge=2_000, le=200_000)
    """Bottom of the main band."""
    high_hz: float = Field(MAIN_HZ[1], ge=8_000, le=250_000)
    """Top of the main band, clipped to half the sample rate."""
    low_band: bool | None = None
    """Also listen at 2-20 kHz, for sperm whales. If null, that is done unless low_hz has been changed."""
    high_band: bool | None = None
    """Also listen at 100-160 kHz, for porpoises. If null, that is done unless high_hz has been changed."""
    remove_tones: bool = True
    """Cut whistles, sonars and other lasting tones out of the audio before looking for clicks."""
    threshold_sigmas: float = Field(7, ge=4, le=1000)
    """Trigger level, in standard deviations of the background."""
    min_level_db: float | None = Field(None, ge=60, le=250)
    """Drop clicks under this peak-to-peak level, in dB re 1 µPa."""
    edge_db: float | None = Field(None, ge=40, le=200)
    """A click lasts while its energy over 50 µs exceeds this level, in dB re 1 µPa, and its window follows it."""
    rise_db: float = Field(6, ge=0, le=40)
    """A click must exceed the moment before it by this much, so that ringing is not reported again. 0 is off."""
    min_peak_hz: float = Field(0, ge=0, le=250_000)
    """Drop clicks whose peak frequency is lower."""
    max_peak_hz: float = Field(250_000, ge=2_000, le=250_000)
    """Drop clicks whose peak frequency is higher."""
    max_duration_us: float | None = Field(None, gt=0, le=2_000)
    """Drop clicks whose envelope stays above half its height for longer."""
    window: Literal["tukey", "hann"] = "tukey"
    """Taper of the window for the spectrum."""
    window_us: float = Field(900, ge=100, le=2_000)
    """Length of that window."""
    taper: float = Field(0.3, ge=0, le=1)
    """Tapered share of a Tukey window."""
    max_clicks_per_s: int = Field(1_000, ge=10, le=2_000)
    """Past this rate the loudest are kept, and the rest are counted as thinned."""

    def band_at(self, rate: int) -> tuple[float, float]:
        return self.low_hz, min(self.high_hz, rate / 2)

    def bands_at(self, rate: int) -> list[Passband]:
        """The main band first. Whoever moves one of its edges wants nothing beyond that edge, unless they say so."""
        bands = [Passband(MAIN_BAND, *self.band_at(rate))]
        if self.low_hz == MAIN_HZ[0] if self.low_band is None else self.low_band:
            bands.append(Passband(LOW_BAND, *LOW_HZ))
        if rate >= LEAST_HIGH_RATE and (self.high_hz == MAIN_HZ[1] if self.high_band is None else self.high_band):
            bands.append(Passband(HIGH_BAND, HIGH_HZ[0], min(HIGH_HZ[1], rate / 2)))
        return bands

    @model_validator(mode="after")
    def _bands_have_width(self) -> Self:
        if self.high_hz < self.low_hz + 5_000:
            raise ValueError("high_hz must be at least 5000 above low_hz")
        if self.max_peak_hz <= self.min_peak_hz:
            raise ValueError("max_peak_hz must be above min_peak_hz")
        return self
