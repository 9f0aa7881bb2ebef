"""From the scores of any classifier to probabilities of classes that come true."""
