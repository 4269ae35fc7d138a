"""Hierarchical models, sampled by NUTS."""
