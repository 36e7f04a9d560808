"""Checks on the table and its split. Each file is named for its finding's code."""
