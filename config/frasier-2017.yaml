# Frasier et al. 2017, doi:10.1371/journal.pcbi.1005823, for results that compare with the literature.
# The two levels need calibration.full_scale_db or a curve. Without one, the trigger follows the background.
detector:
  low_hz: 10000
  high_hz: 90000
  low_band: false
  high_band: false
  remove_tones: false
  edge_db: 95
  rise_db: 0
  min_level_db: 120
  min_peak_hz: 15000
  max_peak_hz: 85000
  max_duration_us: 300    # the paper prints 10, which no click passes
  window: hann
types:
  method: frasier-2017
