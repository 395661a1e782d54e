"""Read the files that a lab has, and write result tables."""
