"""What a remedy is. It proposes models, and never grades them."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.search import Candidate, Proposal
from baho.errors import InputError


@dataclass(frozen=True, eq=False)
class Remedy:
    """One kind of change to a model, which baho runs as an experiment.

    propose: gets a context, and returns the candidates to try; or None where it has no meaning for the task.
    called_for_by: verdicts, or "skewed_classes", "skewed_target", "other_loss" or "miscalibrated". Where none of
        them holds, a gain needs more evidence.
    keeps_model: `improve(keep_model=True)` tries only remedies that keep the kind of model.
    refits: a remedy that only adjusts the predictions is the last step of `improve`.
    moves_threshold: such a gain says nothing of bias or variance, so the verdict leaves it out.
    is_baseline: it tries strong models of several kinds, which the verdict `good_fit` needs.
    adds_columns: it needs other columns than the table's, so the verdict and `improve` leave it out.
    priority: under a budget, the lowest is tried first.
    """

    name: str
    propose: Callable[[RemedyContext], Proposal | Sequence[Candidate] | None]
    _: KW_ONLY
    called_for_by: Sequence[str] = ()
    keeps_model: bool = True
    refits: bool = True
    moves_threshold: bool = False
    is_baseline: bool = False
    adds_columns: bool = False
    priority: int = 100

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name and callable(self.propose)):
            raise InputError('A remedy takes a name and then a function: baho.Remedy("my_remedy", propose).')
        if isinstance(self.called_for_by, str):
            object.__setattr__(self, "called_for_by", (self.called_for_by,))
