"""Clicks to trains and counts of animals."""
