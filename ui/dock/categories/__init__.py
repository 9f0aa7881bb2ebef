"""The Categories tab: what each category is, and its name and colour."""
