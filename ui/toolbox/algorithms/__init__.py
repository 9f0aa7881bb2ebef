"""The algorithms: what they have in common, and each one's texts and parameters."""
