"""Samples to clicks."""
