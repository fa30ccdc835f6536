"""`clickwatch forward`: a subscriber that sends events, or hourly digests of them, outwards."""
