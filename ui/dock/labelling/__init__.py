"""The Label tab: one key for each review point."""
