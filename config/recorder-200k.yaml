# A moored or drifting recorder that samples at 200 kHz. These are the defaults.
detector:
  low_hz: 10000
  high_hz: 90000
# calibration:
#   full_scale_db: 176    # dB re 1 µPa of a sample of 1.0; without it, levels are dB full scale
