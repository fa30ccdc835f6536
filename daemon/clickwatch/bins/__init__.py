"""Five-minute bins and encounters."""
