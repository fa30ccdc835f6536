"""The Python API. Its names are attributes of `clickwatch`, and bad input raises `clickwatch.InputError`.

```python
import clickwatch

summary = clickwatch.replay("audio", "new-store", settings={"calibration.full_scale_db": 165})
print(f"{summary.clicks} clicks in {summary.heard_s:.0f} s; not read: {summary.problems}")

results = clickwatch.open_store("new-store")
print(results.table("daily", start="2024-06-01")[["start_utc", "group", "label", "status", "dpm"]])
clicks = results.clicks()
print(clicks.spectra_db[(clicks.table.group == "dolphin").to_numpy()].shape)
```

A time is ISO 8601 text, a `date`, a `datetime`, a pandas or NumPy timestamp, or whole microseconds since 1970. It is
UTC unless it has a zone. `config`, `settings` (a dictionary by dotted key) and `templates` are the command line's
`--config`, `--set` and `--templates`.
"""
