"""Recorder files, their clocks, and simulated scenes."""
