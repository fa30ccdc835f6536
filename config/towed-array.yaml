# Two hydrophones towed behind a survey vessel, as in Frasier et al. 2017. Record both channels, at 500 kHz.
array:
  spacing_m: 2.12         # channel 0 is the forward hydrophone
  tow_m: 274              # from the GPS antenna to the array
  # sound_speed_m_s: 1500
  # veto_deg: [[0, 10]]   # drops every click from that sector, bow-riding dolphins included
# types:
#   tracked_only: true    # as in the paper: build types only from clicks on bearing tracks
# position:
#   nmea: serial:/dev/ttyUSB0    # or udp://0.0.0.0:10110, tcp://HOST:PORT, or a log beside replayed audio
# calibration:
#   full_scale_db: 173    # dB re 1 µPa of a sample of 1.0; without it, levels are dB full scale
