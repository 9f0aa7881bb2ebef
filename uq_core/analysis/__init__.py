"""What is done with a finished map: sampling, assessing, trusting, measuring and fading it."""
