"""Pictures and pages, from plain arrays and text. Nothing here knows of files or models."""
