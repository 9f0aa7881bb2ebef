"""One thin module for each algorithm: its parameters, its help, and one call of a job."""
