"""What baho asks of an estimator."""

from typing import Any, Protocol, Self

from numpy.typing import ArrayLike

from baho.data.containers import Features

Settings = dict[str, Any]  # as `get_params` gives them


class Predicting(Protocol):
    """The least that a trained model must offer."""

    def predict(self, X: Features, /) -> object: ...


class Predictor(Protocol):
    """The least that a user's model must offer."""

    def fit(self, X: Features, y: ArrayLike, /) -> object: ...

    def predict(self, X: Features, /) -> object: ...


class Estimator(Protocol):
    """A model or a transformer in scikit-learn's style. Whether it has a further attribute is found at run time."""

    def fit(self, X: Features, y: ArrayLike, /, **params: object) -> Self: ...

    def get_params(self, deep: bool = True) -> Settings: ...

    def set_params(self, **params: object) -> Self: ...

    def __getattr__(self, name: str) -> Any: ...

    def __setattr__(self, name: str, value: object) -> None: ...

    def __getitem__(self, steps: int | slice | str) -> Any: ...  # of a pipeline
