"""Presets that ship with clickwatch."""
