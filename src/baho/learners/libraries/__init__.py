"""One file for each library of estimators, named as its package. Its `LIBRARY` makes a `Library` of a learner."""
