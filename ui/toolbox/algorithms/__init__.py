"""The algorithms, in a module for each question that a user comes with."""
