"""The posterior over a few large effects and a background. docs/signals.md has the formulas."""
