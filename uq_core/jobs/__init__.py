"""One function for each thing that a user asks for. Jobs join statistics, rasters and figures."""
