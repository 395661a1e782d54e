"""Numerical building blocks. They take plain arrays and know nothing of names or units."""
