"""The Pixel tab: one pixel's violins and figures."""
