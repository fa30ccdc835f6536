"""A store as people look at it: what the dashboard and the report have in common."""
