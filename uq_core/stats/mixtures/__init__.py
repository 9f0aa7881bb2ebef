"""Ensembles of mixtures: resampling, EM and alignment."""
