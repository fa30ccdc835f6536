"""Clicks to named types."""
