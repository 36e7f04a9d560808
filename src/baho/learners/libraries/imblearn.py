"""imbalanced-learn. Its ensembles build on scikit-learn's, and balance the classes by resampling."""

from collections.abc import Mapping
from typing import Any

from baho.learners.libraries.sklearn import ScikitLearn
from baho.learners.protocols import Settings


class ImbalancedLearn(ScikitLearn):
    def class_weights(self, counts: Mapping[Any, int]) -> list[Settings]:
        """With two classes, the ratio of the rare class to the common one after resampling."""
        ratio = min(counts.values()) / max(counts.values())
        halfway = round(ratio**0.5, 2)
        can_resample = len(counts) == 2 and ratio < halfway != self.settings.get("sampling_strategy", halfway)
        return [{"sampling_strategy": halfway}] if can_resample and self.settings.get("sampler") is None else []


LIBRARY = ImbalancedLearn
