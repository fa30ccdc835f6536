# One hydrophone over the side of a small boat, on a 96 kHz sound card.
detector:
  low_hz: 10000
  high_hz: 48000
# calibration:
#   full_scale_db: 173    # dB re 1 µPa of a sample of 1.0; without it, levels are dB full scale
