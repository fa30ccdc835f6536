# Click group separation as in Hamilton et al. 2021, doi:10.1121/10.0005756.
# The paper sets the trigger level and the removal limit by eye for each clip; here both are automatic.
detector:
  low_hz: 16000
  high_hz: 48000
  low_band: false
  high_band: false
  remove_tones: false
  rise_db: 0              # any sample over the trigger level is a click
  window: tukey
  window_us: 802
  taper: 0.3
trains:
  method: hamilton-2021
