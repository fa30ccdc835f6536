"""Live audio on its way to the daemon."""
