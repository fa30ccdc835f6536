"""Replaying recordings into a store, in this process or on workers, and resuming where the store stopped."""
