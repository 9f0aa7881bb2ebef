"""Pictures, from arrays and text."""
