"""The dock: the current run, the map tool, and a folder for each tab.

A tab's `tab.py` and its parts need only Qt: values go in and signals come out. Its
`controller.py` joins it to the project.
"""
