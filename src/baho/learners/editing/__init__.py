"""Changes to an estimator: held as plain data, carried out, and written as Python."""
