"""`run --metrics PORT` serves the `status` event to Prometheus, at `http://127.0.0.1:PORT/metrics`.

Beside the figures in the table, `clickwatch_listening` is 1 while audio is heard, `clickwatch_input_state` gives each
channel's state, and `clickwatch_status_age_seconds` grows if the pipeline hangs.
"""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from clickwatch.audio.quality import FAULTS
from clickwatch.publish.connections import OTHER_SHARE, highest_descriptor
from clickwatch.publish.sockets import Endpoint
from clickwatch.settings.network import NetworkSettings
from clickwatch.values.errors import InputError
from clickwatch.values.events import Event

# Field of the status, name of the metric, and its help. A name that ends in _total is a counter.
STATION = (
    ("healthy", "healthy", "1 when there is no problem"),
    ("noise_db", "noise_db", "Background level in the click band"),
    ("threshold_db", "threshold_db", "Level of the weakest click that can be heard"),
    ("lag_s", "lag_seconds", "Age of live audio when it reaches the detector"),
    ("clock_shift_s", "clock_shift_seconds", "Added to a clock that cannot be followed"),
    ("drops", "drops_total", "Interruptions of live audio"),
    ("dropped_s", "dropped_seconds_total", "Live audio lost to them"),
    ("bad_messages", "bad_messages_total", "Malformed audio messages"),
    ("last_seq", "events_total", "Events in the store"),
    ("store_bytes", "store_bytes", "Size of the store"),
    ("free_bytes", "disk_free_bytes", "Free space on the store's disk"),
)
CHANNEL = (
    ("level_dbfs", "input_level_dbfs", "Rms level of the input"),
    ("peak_dbfs", "input_peak_dbfs", "Largest recent sample"),
    ("clipped_share", "input_clipped_ratio", "Share of samples at full scale"),
    ("reaches_hz", "input_reach_hertz", "Highest frequency that holds any sound"),
)


class Metrics(Collector):
    """Serves whatever was last put in `status`, from its own thread."""

    def __init__(self, address: str, network: NetworkSettings) -> None:
        where = Endpoint.parse(address.removeprefix("http://"))
        if not where.port.isdecimal():
            raise InputError(f"--metrics {address}: give a port, or HOST:PORT")
        if not (where.local or network.insecure):
            raise InputError(
                f"--metrics {address} is open to other machines and has no keys; set network.insecure=true"
            )
        self.status: Event = {}
        registry = CollectorRegistry()
        registry.register(self)
        try:
            self._server, _ = start_http_server(int(where.port), where.place.strip("[]"), registry)
        except OSError as error:
            raise InputError(f"cannot serve metrics on {address}: {error.strerror}") from None
        highest = highest_descriptor(OTHER_SHARE)
        self._server.verify_request = lambda request, _: request.fileno() <= highest  # type: ignore

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def collect(self) -> Iterator[Metric]:
        if not self.status:
            return
        status = {**self.status, **self.status["disk"]}
        age_s = time.time() - status["time_us"] / 1e6
        yield GaugeMetricFamily("clickwatch_status_age_seconds", "Grows if the pipeline hangs", age_s)
        yield GaugeMetricFamily("clickwatch_listening", "1 while audio is heard", status["state"] == "listening")
        for field, name, text in STATION:
            if status.get(field) is not None:
                family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                yield family(f"clickwatch_{name}", text, status[field])
        for field, name, text in CHANNEL:
            gauge = GaugeMetricFamily(f"clickwatch_{name}", text, labels=["channel"])
            for number, channel in enumerate(status["channels"]):
                if channel[field] is not None:
                    gauge.add_metric([str(number)], channel[field])
            yield gauge
        states = GaugeMetricFamily("clickwatch_input_state", "1 for the state it is in", labels=["channel", "state"])
        for number, channel in enumerate(status["channels"]):
            for state in ("ok", *FAULTS):
                states.add_metric([str(number), state], channel["state"] == state)
        yield states
