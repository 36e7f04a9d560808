"""A training function, as the user declares it."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, update_wrapper
from typing import Any, Self

import numpy as np

from baho.data.containers import Address, Features, with_constants, without_columns
from baho.errors import InputError, suggest

SUPPLIED = ("weights", "seed", "validation")  # by baho, to a `fit` that names them
REQUIRED = inspect.Parameter.empty  # in place of a default

Change = Callable[[Features], Features]


@dataclass(frozen=True, eq=False)
class Learner:
    """A model of any library, given as a function that trains it.

    Parameters
    ----------
    fit : function
        `fit(X, y)` trains a new model and returns anything. It also gets the rows' `weights`, a `seed`, and a
        stopping set `validation` as a pair `(X, y)`, if it names them.
    predict : function, optional
        `predict(fitted, X)` gives numbers, labels, or probabilities in sorted class order. By default it is
        `fitted.predict(X)`.
    regularization : mapping, optional
        From keywords of `fit` to the values to try, weakest first.

    Examples
    --------
    >>> import numpy as np
    >>> def ridge(X, y, penalty=0.0):
    ...     return np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ y)
    >>> learner = baho.Learner(ridge, lambda slopes, X: X @ slopes, regularization={"penalty": [0, 1, 100]})
    """

    fit: Callable[..., Any]
    predict: Callable[[Any, Features], Any] | None = None
    regularization: Mapping[str, Sequence[Any]] | None = None

    def __post_init__(self) -> None:
        if not _takes_two(self.fit) or isinstance(self.fit, type):
            raise InputError("A Learner needs a function fit(X, y) that trains a new model and returns it.")
        if not (self.predict is None or _takes_two(self.predict)):
            raise InputError(
                "A Learner's predict must be a function predict(fitted, X), of what fit returned and rows."
            )
        if not isinstance(self.regularization, Mapping | None):
            raise InputError('regularization must map keywords of fit to their values: {"dropout": [0, 0.2, 0.5]}.')
        refuse_unknown_keywords(self.fit, self.regularization or {})
        ladders = {name: _as_values(name, values) for name, values in (self.regularization or {}).items()}
        object.__setattr__(self, "regularization", ladders)
        object.__setattr__(self, "predict", self.predict or own_predict)

    def without(self, columns: Sequence[Address] | Mapping[Address, object]) -> Self:
        """A learner that takes the same table, and whose functions do not get these columns.

        Columns go by name or position. Given a mapping, each column keeps its place and holds that one value.
        """
        change = partial(without_columns, addresses=[columns] if isinstance(columns, str) else list(columns))
        if isinstance(columns, Mapping):
            change = partial(with_constants, constants=dict(columns))
        fit = update_wrapper(partial(_fit_on, change, self.fit), self.fit, updated=())
        return replace(self, fit=fit, predict=partial(predict_on, change, self.predict or own_predict))


def own_predict(fitted: Any, X: Features) -> Any:
    return fitted.predict(X)


def predict_on(change: Change, predict: Callable[[Any, Features], Any], fitted: Any, X: Features) -> Any:
    return predict(fitted, change(X))


def _fit_on(change: Change, fit: Callable[..., Any], X: Features, y: Any, /, **keywords: Any) -> Any:
    if keywords.get("validation") is not None:
        rows, target = keywords["validation"]
        keywords["validation"] = change(rows), target
    return fit(change(X), y, **keywords)


def keywords_of(fit: Callable[..., Any]) -> dict[str, Any]:
    """The keywords that it names after X and y, each with its default or `REQUIRED`."""
    parameters = _parameters(fit)
    X_and_y = [each for each in parameters[:2] if each.kind is not each.KEYWORD_ONLY]
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return {each.name: each.default for each in parameters[len(X_and_y) :] if each.kind in named}


def refuse_unknown_keywords(fit: Callable[..., Any], names: Iterable[str]) -> None:
    known = [name for name in keywords_of(fit) if name not in SUPPLIED]
    takes_any = any(each.kind is each.VAR_KEYWORD for each in _parameters(fit))
    for name in names:
        if name in SUPPLIED:
            raise InputError(f'"{name}" is no setting: baho itself passes it to {name_of(fit)}.')
        if name not in known and not takes_any:
            way_out = suggest(str(name), known) if known else "Add it after X and y, with a default."
            raise InputError(f'{name_of(fit)} has no keyword "{name}". {way_out}')


def name_of(function: Callable[..., Any]) -> str:
    """As messages call it, such as "train()"."""
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return name_of(function.args[1] if function.func is predict_on else function.func)
    name = "fitted.predict" if function is own_predict else getattr(function, "__name__", type(function).__name__)
    return "lambda" if name == "<lambda>" else f"{name}()"


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # compiled code may have no signature
        return []


def _takes_two(function: Any) -> bool:
    try:
        inspect.signature(function).bind_partial(None, None)
    except TypeError:
        return False
    except ValueError:  # as above
        pass
    return True


def _as_values(name: str, values: object) -> tuple[Any, ...]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping | set)
    listed = tuple(values) if is_list and isinstance(values, Iterable) else ()
    if not listed:
        raise InputError(f'regularization needs a list of values for "{name}", weakest first, and has {values!r}.')
    return tuple(value.item() if isinstance(value, np.generic) else value for value in listed)
