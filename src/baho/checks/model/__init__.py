"""Checks on how the model was fitted. Each file is named for its finding's code."""
