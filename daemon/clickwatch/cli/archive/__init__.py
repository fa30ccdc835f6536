"""What `replay` and `batch` share."""
