"""Recorders’ files as one stream of audio."""
