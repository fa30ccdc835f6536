"""Which kinds of dolphin are clicking, and how many, from a hydrophone."""
