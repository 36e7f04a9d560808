"""Checks that need only predictions, so `score` runs them too. Each file is named for its finding's code."""
