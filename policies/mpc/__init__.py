"""Sampling model-predictive control on a learned model."""
