"""How good a map is, by labelled pixels."""
