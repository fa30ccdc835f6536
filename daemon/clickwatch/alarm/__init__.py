"""The alarm: when it rises and clears, and the command that it runs."""
