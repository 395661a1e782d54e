"""Change the data on request, before any analysis: filters, transforms and imputation."""
