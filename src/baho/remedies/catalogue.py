"""Every remedy that is tried by experiment, the most useful first."""

from collections.abc import Callable

from baho.remedies.class_weights import class_weights
from baho.remedies.context import RemedyContext
from baho.remedies.fewer_features import fewer_features
from baho.remedies.more_features import more_features
from baho.remedies.other_model import other_model
from baho.remedies.polynomial_features import polynomial_features
from baho.remedies.regularization import less_regularization, more_regularization
from baho.remedies.rounding import rounding
from baho.remedies.search import Proposal
from baho.remedies.threshold import threshold

Remedy = Callable[[RemedyContext], Proposal | None]  # None where it has no meaning for the task

# They only adjust the predictions, so they cost no fit and say nothing about bias or variance.
FINISHING: tuple[Remedy, ...] = (threshold, rounding)
REFITTING: tuple[Remedy, ...] = (
    other_model,
    more_regularization,
    less_regularization,
    more_features,
    polynomial_features,
    class_weights,
    fewer_features,
)
