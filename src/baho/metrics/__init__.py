"""Metrics, their traits and their intervals."""
