"""Predict new samples from a fit, and judge the predictions."""
