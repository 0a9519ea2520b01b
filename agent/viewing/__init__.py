"""Policies in the view: a saved one, and one that is still in training."""
