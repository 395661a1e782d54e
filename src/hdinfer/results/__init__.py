"""The result types, and adjustment for multiple testing."""
