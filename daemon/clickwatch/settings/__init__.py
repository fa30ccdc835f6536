"""Every setting, with its default and its limits."""

from pydantic import Field

from clickwatch.settings.alarm import AlarmSettings
from clickwatch.settings.array import ArraySettings
from clickwatch.settings.bins import BinSettings
from clickwatch.settings.calibration import CalibrationSettings
from clickwatch.settings.capture import CaptureSettings
from clickwatch.settings.detector import DetectorSettings
from clickwatch.settings.network import NetworkSettings
from clickwatch.settings.position import PositionSettings
from clickwatch.settings.replay import ReplaySettings
from clickwatch.settings.section import Section
from clickwatch.settings.store import StoreSettings
from clickwatch.settings.trains import TrainSettings
from clickwatch.settings.types import TypeSettings


class Settings(Section):
    station: str = Field("clickwatch", min_length=1, max_length=100)
    """Name of this station, carried by every event."""
    capture: CaptureSettings = Field(default_factory=CaptureSettings)
    calibration: CalibrationSettings = Field(default_factory=CalibrationSettings)
    detector: DetectorSettings = Field(default_factory=DetectorSettings)
    trains: TrainSettings = Field(default_factory=TrainSettings)
    bins: BinSettings = Field(default_factory=BinSettings)
    types: TypeSettings = Field(default_factory=TypeSettings)
    alarm: AlarmSettings = Field(default_factory=AlarmSettings)
    array: ArraySettings = Field(default_factory=ArraySettings)
    position: PositionSettings = Field(default_factory=PositionSettings)
    replay: ReplaySettings = Field(default_factory=ReplaySettings)
    network: NetworkSettings = Field(default_factory=NetworkSettings)
    store: StoreSettings = Field(default_factory=StoreSettings)
