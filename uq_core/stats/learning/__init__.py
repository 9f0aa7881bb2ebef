"""Supervised methods: labelled pixels in, an ensemble out."""
