"""Estimates and their uncertainty, for any model."""
