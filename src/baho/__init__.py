"""How good a model really is, why it is not better, and what to try next."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from baho.checks.check import Check as Check
    from baho.errors import InputError as InputError
    from baho.remedies.remedy import Remedy as Remedy
    from baho.report.estimates import Estimate as Estimate
    from baho.report.findings import Finding as Finding
    from baho.report.report import Report as Report
    from baho.report.report import load as load
    from baho.views.charts import plot as plot
    from baho.workflows.apply import apply as apply
    from baho.workflows.audit import audit as audit
    from baho.workflows.compare import compare as compare
    from baho.workflows.diagnose import diagnose as diagnose
    from baho.workflows.diff import diff as diff
    from baho.workflows.forecast import forecast as forecast
    from baho.workflows.improve import improve as improve
    from baho.workflows.predict import predict as predict
    from baho.workflows.score import score as score
    from baho.workflows.select import select as select

__version__ = "0.2.0"

# Loaded on first use: scikit-learn alone takes a second to import.
_HOMES = {
    "Check": "checks.check",
    "Estimate": "report.estimates",
    "Finding": "report.findings",
    "InputError": "errors",
    "Remedy": "remedies.remedy",
    "Report": "report.report",
    "apply": "workflows.apply",
    "audit": "workflows.audit",
    "compare": "workflows.compare",
    "diagnose": "workflows.diagnose",
    "diff": "workflows.diff",
    "forecast": "workflows.forecast",
    "improve": "workflows.improve",
    "load": "report.report",
    "plot": "views.charts",
    "predict": "workflows.predict",
    "score": "workflows.score",
    "select": "workflows.select",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'baho' has no attribute {name!r}")
    return getattr(import_module(f"baho.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
