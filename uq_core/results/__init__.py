"""What is on disk, and how it is opened again."""
