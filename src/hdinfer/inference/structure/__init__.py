"""Tests of structure, which give no interval for each feature."""
