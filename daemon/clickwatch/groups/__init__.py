"""Which groups of toothed whales are present, from what clicks look like and how they repeat."""
