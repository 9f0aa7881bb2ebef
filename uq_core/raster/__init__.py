"""Rasters: sources, their common grid, windows and writers. No statistics."""
