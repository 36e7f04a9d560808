"""Fast regularization paths for ridge and logistic regression."""
