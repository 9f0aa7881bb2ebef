"""Where a job runs, who hears of it, and how its files land."""
