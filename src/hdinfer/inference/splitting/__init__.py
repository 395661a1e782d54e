"""Select on one half of the samples, and test on the other."""
