"""Checks that run once the test rows are open. Each file is named for its finding's code."""
