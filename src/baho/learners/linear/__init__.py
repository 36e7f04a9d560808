"""Solvers for ridge and logistic regression that share their work between penalties."""
