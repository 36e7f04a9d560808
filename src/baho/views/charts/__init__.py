"""A report's charts, drawn with matplotlib on a page or on the user's axes."""

from baho.views.charts.catalog import plot

__all__ = ["plot"]
