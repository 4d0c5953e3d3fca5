"""Fitting the length predictors, and finding the weights of a search."""
