"""A run's tables: where they go, whether that would lose anything, and their writing."""
