"""LightGBM."""

from baho.models.boosting import Boosting


class LightGBM(Boosting):
    leaves = "num_leaves"
    leaf_size = "min_child_samples"


LIBRARY = LightGBM
