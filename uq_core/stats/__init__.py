"""Statistics: arrays in, arrays out. Pixels lie along the last axis."""
