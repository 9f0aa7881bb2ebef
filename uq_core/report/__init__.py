"""Renders values as pages and figures. It computes none of them.

matplotlib and Pillow are slow to import, and optional, so they load when something is drawn.
"""
