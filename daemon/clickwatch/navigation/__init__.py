"""Fixes from NMEA 0183: a serial port, UDP, TCP or a log."""
