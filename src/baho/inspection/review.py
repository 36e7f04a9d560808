"""The whole error analysis, with any review by hand."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec
import pandas as pd

from baho.inspection.mistakes import ErrorAnalysis, Errors, analyse_mistakes
from baho.inspection.review_sheet import check_writable, count_tags, read_review, write_errors
from baho.inspection.worst import pixel_columns
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.options import Options
from baho.report.source import ColumnKind


def check_review(frame: pd.DataFrame | None, options: Options) -> None:
    """Refuses, before any work is done, what `review_mistakes` would refuse after it."""
    if options["image"] is not None:
        pixel_columns(frame, options["image"])
    if options["tags"] is not None:
        read_review(options["tags"])
    if options["errors"] is not None:
        check_writable(Path(options["errors"]))


def review_mistakes(
    predictions: Predictions,
    frame: pd.DataFrame | None,
    metric: Metric,
    options: Options,
    kinds: Mapping[str, ColumnKind] | None = None,
) -> ErrorAnalysis:
    """The whole error analysis. It counts the tags in the file `tags`, and writes the file `errors`."""
    analysis = analyse_mistakes(predictions, frame, metric, seed=options["seed"], image=options["image"], kinds=kinds)
    found = Errors(predictions, metric)
    notes: list[str] = []
    if options["tags"] is not None:
        counts, notes = count_tags(found, options["tags"])
        analysis = replace(analysis, mistakes=msgspec.structs.replace(analysis.mistakes, tags=counts))
    if options["errors"] is not None:
        notes.append(write_errors(found, frame, Path(options["errors"])))
    return replace(analysis, notes=tuple(notes))
