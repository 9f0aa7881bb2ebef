"""What users ask for: the public functions, by their kind."""
