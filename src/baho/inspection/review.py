"""The whole error analysis, with any review by hand."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec
import pandas as pd

from baho.inspection.mistakes import ErrorAnalysis, Errors, analyse_mistakes
from baho.inspection.review_sheet import check_writable, count_tags, read_review, write_errors
from baho.inspection.worst import ImageShape, pixel_columns
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.report.files import AnyPath
from baho.report.source import ColumnKind


def check_review(
    frame: pd.DataFrame | None,
    *,
    image: ImageShape | None = None,
    errors: AnyPath | None = None,
    tags: AnyPath | None = None,
) -> None:
    """Refuses, before any work is done, what `review_mistakes` would refuse after it."""
    if image is not None:
        pixel_columns(frame, image)
    if tags is not None:
        read_review(tags)
    if errors is not None:
        check_writable(Path(errors))


def review_mistakes(
    predictions: Predictions,
    frame: pd.DataFrame | None,
    metric: Metric,
    *,
    seed: int,
    kinds: Mapping[str, ColumnKind] | None = None,
    image: ImageShape | None = None,
    errors: AnyPath | None = None,
    tags: AnyPath | None = None,
) -> ErrorAnalysis:
    """The whole error analysis. It counts the tags in the file `tags`, and writes the file `errors`."""
    analysis = analyse_mistakes(predictions, frame, metric, seed=seed, image=image, kinds=kinds)
    found = Errors(predictions, metric)
    notes: list[str] = []
    if tags is not None:
        counts, notes = count_tags(found, tags)
        analysis = replace(analysis, mistakes=msgspec.structs.replace(analysis.mistakes, tags=counts))
    if errors is not None:
        notes.append(write_errors(found, frame, Path(errors)))
    return replace(analysis, notes=tuple(notes))
