"""Frozen records and their versioned JSON."""
