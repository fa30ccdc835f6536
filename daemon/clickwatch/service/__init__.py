"""The daemon's loop and its health."""
