"""Checks of the segments that the user asked for."""
