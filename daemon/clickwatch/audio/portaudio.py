"""Finding inputs through PortAudio, which is loaded only when asked for."""

import re
from types import ModuleType
from typing import Any

from clickwatch.values.errors import InputError

USUAL_RATES = (48_000, 96_000, 192_000, 200_000, 250_000, 256_000, 320_000, 384_000, 500_000, 768_000, 1_000_000)

# Pa_OpenStream calls any higher rate absurd, whatever the device can do, in every version up to 19.7.
HIGHEST_RATE, LIMIT_LIFTED_IN = 384_000, 0x130800  # as Pa_GetVersion numbers 19.8.0

Device = dict[str, Any]


class Unsupported(InputError):
    """Trying again cannot help."""


def sounddevice() -> ModuleType:
    try:
        import sounddevice
    except OSError:
        raise Unsupported("PortAudio is not installed; on Debian, run `apt install libportaudio2`") from None
    return sounddevice


def rate_limit() -> str | None:
    """This PortAudio's limit and the way round it, if it has one."""
    if sounddevice().get_portaudio_version()[0] >= LIMIT_LIFTED_IN:
        return None
    return (
        f"PortAudio before 19.8 refuses rates over {HIGHEST_RATE} Hz; for more, run `clickwatch run --listen 5555`"
        " and pipe to it: `arecord -D hw:1 -t raw -f S16_LE -r RATE | clickwatch capture --stdin --rate RATE --to 5555`"
    )


def require_rate(rate: int) -> None:
    if rate > HIGHEST_RATE and (limit := rate_limit()):
        raise Unsupported(limit)


def inputs() -> list[Device]:
    return [device for device in sounddevice().query_devices() if device["max_input_channels"]]


def choose(name: str, devices: list[Device]) -> Device:
    """The one device of this name, or with these whole words in its name."""
    words = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)
    found = [device for device in devices if device["name"] == name]
    if not (found or name.isdecimal()):  # a number is meant as an index, and would match part of "hw:1,0"
        found = [device for device in devices if words.search(device["name"])]
    if len(found) == 1:
        return found[0]
    listed = ", ".join(repr(device["name"]) for device in found or devices) or "none"
    if found:
        raise InputError(f"{name!r} fits several inputs: {listed}")
    raise InputError(f"no input is named {name!r} (found: {listed})")


def accepted_rates(device: Device) -> list[int]:
    def accepts(rate: int) -> bool:
        try:
            sounddevice().check_input_settings(device["index"], 1, "int16", samplerate=rate)
        except sounddevice().PortAudioError:
            return False
        return True

    return [rate for rate in USUAL_RATES if accepts(rate)]
