"""Methods that start from one lasso fit, and correct or resample it."""
