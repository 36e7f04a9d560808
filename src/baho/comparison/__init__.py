"""Paired differences between models, with their intervals and tests."""
