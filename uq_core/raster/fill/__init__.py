"""Fill that a file does not declare."""
