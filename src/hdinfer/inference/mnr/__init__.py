"""The default method: Markov neighborhood regression, with safeguards for real data."""
