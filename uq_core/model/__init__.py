"""A fitted model, what it maps, and how that is coloured."""
