"""Where live audio comes from, and where it is recorded."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clickwatch.settings.section import Section


class CaptureSettings(Section):
    """The input of `run`, `capture` and `check`."""

    device: str | None = Field(None, min_length=1, max_length=200)
    """Name of the input, or whole words from it, as `clickwatch devices` lists it."""
    rate: int | None = Field(None, ge=48_000, le=1_000_000)
    """Sample rate in Hz. There is no default, as a device may accept a rate that it only resamples to."""
    channels: int | None = Field(None, ge=1, le=16)
    """Channels to capture; clicks are detected on the first. Unset, it is one, or as many as the array has."""
    channel_order: tuple[Annotated[int, Field(ge=0, le=15)], ...] = Field((), max_length=16)
    """The channels to use, counted from 0 and from the forward hydrophone back, such as [3, 2]. Unset, it is all."""
    format: Literal["int16", "int32", "float32"] = "int16"
    """Sample type. Use int32 for a 24-bit converter."""
    open_timeout_s: float = Field(4, ge=1, le=120)
    """A device that gives no audio this long after being opened is closed and tried again."""
    stall_s: float = Field(2, ge=0.5, le=120)
    """Audio that stops for this long is a gap, and the device is opened again."""
    spool_s: float = Field(60, ge=1, le=3_600)
    """Live audio kept while the daemon is busy or out of reach. Past this it is dropped and reported as a gap."""
    sender_timeout_s: float = Field(30, ge=1, le=3_600)
    """`run --listen` reports a gap after this long with no sender, and a replay gives up on a silent daemon."""
    clock_wait_s: float = Field(7_200, ge=5, le=1e9)
    """A clock that is set back by up to this is trusted, and times are steered back to it by 3 s an hour."""
    record_quota_gb: float = Field(20, ge=0.001, le=1e6)
    """Most that `run --record` keeps; its oldest files are deleted first."""
    record_file_s: int = Field(300, ge=1, le=3_600)
    """Length of each recorded file."""

    @model_validator(mode="after")
    def _order_fits(self) -> Self:
        if len(set(self.channel_order)) < len(self.channel_order):
            raise ValueError("channel_order names one channel twice")
        if self.channel_order and max(self.channel_order) >= (self.channels or 0):
            raise ValueError("channel_order counts from 0, and needs `channels`: how many the input has")
        return self
