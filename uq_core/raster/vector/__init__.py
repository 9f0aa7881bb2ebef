"""Vector features, placed on a raster's grid."""
