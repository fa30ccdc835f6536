"""How much the store keeps."""

from pydantic import Field

from clickwatch.settings.section import Section


class StoreSettings(Section):
    """When space runs out, the oldest clips go first, then the oldest click detail. Bins, types and effort stay."""

    quota_mb: float | None = Field(None, ge=1, le=1e9)
    """Largest size of the store. With none, it may use the disk down to the reserve."""
    reserve_mb: float = Field(200, ge=0, le=1e9)
    """Room kept for bins, types and effort: this much, but at most a tenth of the disk or of the quota."""
    noise_clicks_per_minute: int | None = Field(120, ge=0, le=120_000)
    """In a minute with no detection, this many clicks keep their spectrum and waveform, and as many more that look
    like a whale's. null keeps all. Counts and `clicks` events are whole either way."""
    clip_s: float = Field(1, ge=0, le=5)
    """Length of the evidence clip kept for each cluster. A detection's is half as long; 0 keeps none."""
    hold_s: float = Field(0, ge=0, le=60)
    """Gather events this long before storing and publishing them. It spares an SD card, and delays subscribers."""
