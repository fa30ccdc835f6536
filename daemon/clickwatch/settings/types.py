"""Clustering, naming and discovery of click types."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from clickwatch.settings.section import Section

PUBLISHED = "frasier-2017"
PUBLISHED_DEFAULTS = {
    "low_hz": 10_000,
    "high_hz": 70_000,
    "min_clicks": 100,
    "sample_clicks": 5_000,
    "min_nodes": 20,
    "min_certainty": 0.3,
    "provisional": False,
    "discovery": False,
}


class TypeSettings(Section):
    """Choosing the method frasier-2017 also gives the paper's values to the settings that are not set."""

    method: Literal["adaptive", "frasier-2017"] = "adaptive"
    """How clicks are clustered, types learned and bins named."""
    low_hz: float = Field(2_000, ge=2_000, le=200_000)
    """Spectra are compared from here, or from the bottom of the detector's band if that is higher."""
    high_hz: float = Field(250_000, ge=8_000, le=250_000)
    """Spectra are compared up to here, or to the top of the detector's band if that is lower."""
    min_clicks: int = Field(30, ge=10, le=5_000)
    """The least cluster in a bin that gets a label. In the adaptive method a porpoise or a whale needs only three."""
    sample_clicks: int = Field(800, ge=100, le=5_000)
    """Clicks drawn from a larger bin to find its clusters; the rest then join them."""
    tracked_only: bool = False
    """Build types only from clicks in trains with a steady bearing, as for a towed array."""
    min_certainty: float = Field(0.55, ge=0, le=1)
    """A less certain label becomes unknown."""
    provisional: bool = True
    """Send labels while a bin is still open."""
    discovery: bool = True
    """Turn recurring unknown clusters into new types: auto-1, auto-2 and so on."""
    discovery_bins: int = Field(10, ge=3, le=100)
    """Bins that must agree before a type is discovered."""
    min_nodes: int = Field(5, ge=3, le=1_000)
    """Training: the least number of summary nodes that make a type."""
    nodes_per_site: int = Field(1_000, ge=10, le=5_000)
    """Training: summary nodes drawn from each store."""
    separation: float = Field(0.08, ge=0, le=2)
    """Training: the least distance between two types. Raise it for fewer, broader types."""
    runs: int = Field(20, ge=1, le=200)
    """Training with frasier-2017: clustering runs, of which the one that agrees best with the rest is kept."""
    pruning: float = Field(0.95, ge=0, lt=1)
    """Share of the weakest edges that frasier-2017 cuts before clustering."""

    @property
    def published(self) -> bool:
        return self.method == PUBLISHED

    @model_validator(mode="before")
    @classmethod
    def _method_sets_defaults(cls, given: Any) -> Any:
        return PUBLISHED_DEFAULTS | given if isinstance(given, dict) and given.get("method") == PUBLISHED else given

    @model_validator(mode="after")
    def _limits_agree(self) -> Self:
        if self.high_hz < self.low_hz + 5_000:
            raise ValueError("high_hz must be at least 5000 above low_hz")
        if self.sample_clicks < self.min_clicks:
            raise ValueError("sample_clicks must be at least min_clicks")
        return self
