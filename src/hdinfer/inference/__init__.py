"""Inference methods, one folder for each idea. `hdinfer.methods` lists them."""
