"""The models that a name stands for."""

from sklearn import dummy, ensemble, linear_model, neighbors, neural_network, tree
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from baho.data.task import Task
from baho.errors import InputError, suggest
from baho.learners.library import library_of
from baho.learners.preprocessing import Scaling, preprocessing
from baho.learners.protocols import Estimator
from baho.learners.structure import base_classes, settings
from baho.learners.wrappers import find_learner, takes_sparse

# For each name, a classifier and a regressor.
_LEARNERS = {
    "linear": (linear_model.LogisticRegression, linear_model.Ridge),
    "knn": (neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor),
    "tree": (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor),
    "forest": (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    "boosting": (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor),
    "mlp": (neural_network.MLPClassifier, neural_network.MLPRegressor),
    "constant": (dummy.DummyClassifier, dummy.DummyRegressor),
}
NAMES = tuple(_LEARNERS)


def named_model(name: str, data: Task, seed: int) -> Estimator:
    return with_preprocessing(learner(name, data, seed), data)


def regressor(name: str) -> Estimator:
    return _LEARNERS[name][1]()


def learner(name: str, data: Task, seed: int) -> Estimator:
    if name not in _LEARNERS:
        raise InputError(f'There is no model "{name}". {suggest(name, NAMES)}')
    regression = data.task == "regression"
    estimator = regressor(name) if regression else _LEARNERS[name][0]()
    if name not in ("linear", "constant") and "random_state" in settings(estimator):
        estimator.set_params(random_state=seed)
    if name == "linear" and not regression:
        estimator.set_params(max_iter=1000)
    if name == "knn":
        estimator.set_params(n_neighbors=min(5, max(len(data) // 4, 1)))
    if name == "boosting" and not regression and data.class_counts.min() < 10:
        estimator.set_params(early_stopping=False)  # its own stratified split fails on a tiny class
    return with_standard_target(estimator) if name == "mlp" and regression else estimator


def with_standard_target(regressor: Estimator) -> Estimator:
    """For learners whose settings would otherwise depend on the target's units."""
    return TransformedTargetRegressor(regressor, transformer=StandardScaler())


def with_preprocessing(estimator: Estimator, data: Task) -> Estimator:
    return Pipeline([("prepare", preprocessing_for(estimator, data)), ("model", estimator)])


def preprocessing_for(estimator: Estimator, data: Task) -> Estimator:
    return preprocessing(data, _scaling(estimator), dense=not takes_sparse(estimator))


def is_linear(estimator: Estimator) -> bool:
    return bool({"LinearModel", "LinearClassifierMixin", "BaseSGD"} & base_classes(find_learner(estimator).part))


def _scaling(estimator: Estimator) -> Scaling:
    # Standardising blows up columns that are nearly constant, such as edge pixels, and distances follow them.
    if {"NeighborsBase", "MultinomialNB", "ComplementNB"} & base_classes(find_learner(estimator).part):
        return "range"
    return "none" if library_of(estimator).is_tree_based else "standard"
