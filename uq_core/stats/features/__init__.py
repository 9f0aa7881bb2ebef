"""From band values to the features that an ensemble takes: each source's scaling, then steps."""
