"""A first run that needs no table of the user's."""

from typing import TYPE_CHECKING, Annotated

import typer

import baho
from baho.cli.delivery import Delivery, reader_may_leave
from baho.cli.flags import OutputFlags, flag
from baho.cli.running import running
from baho.options import (
    DiagnoseOptions,
    declared,
)

if TYPE_CHECKING:
    import pandas as pd


def demo(
    context: typer.Context,
    *,
    n_jobs: Annotated[int | None, flag("N", declared(DiagnoseOptions)["n_jobs"].help, "--jobs")] = None,
    output: OutputFlags,
) -> None:
    """Diagnose a tree's pipeline on a made-up table of customers that has a leak in it.

    It writes baho-report.html.
    """
    from msgspec.structs import replace
    from sklearn.pipeline import make_pipeline
    from sklearn.tree import DecisionTreeClassifier
    from skrub import TableVectorizer

    from baho.report.source import Source

    model = make_pipeline(TableVectorizer(), DecisionTreeClassifier())
    delivery = Delivery(context, output, [], {}, default_page=True)
    origin = replace(delivery.origin(), source=Source("toy data"))
    with running() as progress:
        report = baho.diagnose(
            model, customers(), "churned", metric="roc_auc", n_jobs=n_jobs, progress=progress, origin=origin
        )
    delivery.deliver(report)
    if delivery.prints_screen and report.advice:
        with reader_may_leave():
            print(f"\n# The top advice, for a pipeline named model:\n{report.advice[0].code}", end="")


def customers(rows: int = 2_000) -> "pd.DataFrame":
    """As raw as an export: words, gaps, and a column that is filled in only after a customer has left."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    contract = rng.choice(["monthly", "one year", "two years"], rows, p=[0.5, 0.3, 0.2])
    months, calls, bill = rng.integers(1, 72, rows), rng.poisson(1.5, rows), rng.gamma(9, 7, rows).round(2)
    risk = 2.2 * (contract == "monthly") + 2 * (months < 12) + 0.9 * (calls > 2) + 0.03 * (bill - 63) - 3.2
    churned = risk + rng.logistic(size=rows) > 0
    return pd.DataFrame(
        {
            "contract": contract,
            "months": months,
            "support_calls": np.where(rng.random(rows) < 0.05, np.nan, calls),
            "monthly_bill": bill,
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "final_refund": np.where(churned & (rng.random(rows) < 0.95), rng.gamma(2, 12, rows).round(2), np.nan),
            "churned": np.where(churned, "yes", "no"),
        }
    )
