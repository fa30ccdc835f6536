"""Survey science: where the ship was, bearing tracks, their distance, and the operator's log."""
