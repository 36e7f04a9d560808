"""Trained models: writing one to a file, opening one safely, and giving it new rows as it saw them in training."""
