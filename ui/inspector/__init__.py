"""The pixel inspector: a dock, and the map tool that feeds it."""
