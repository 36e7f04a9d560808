"""Extrapolating a learning curve to more rows."""
