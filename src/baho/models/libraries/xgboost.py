"""XGBoost."""

from baho.models.boosting import Boosting
from baho.models.protocols import Settings

_DEFAULTS = {"n_estimators": 100, "max_depth": 6, "learning_rate": 0.3}  # what None stands for


class XGBoost(Boosting):
    needs_class_codes = True

    @property
    def settings(self) -> Settings:
        own = super().settings
        return own | {name: value for name, value in _DEFAULTS.items() if own.get(name) is None}


LIBRARY = XGBoost
