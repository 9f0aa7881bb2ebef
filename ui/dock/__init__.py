"""The dock: the current run, the map tool, and a folder for each tab."""
