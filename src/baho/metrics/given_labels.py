"""What given predictions mean: the task, the classes, and the class that each column of scores is for."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from baho.data.labels import MOST_CLASSES, Classes, classes_from_counts, label_key, label_order, quoted
from baho.data.target import check_task, guess_task_from_counts
from baho.data.vectors import as_vector
from baho.errors import InputError, suggest
from baho.metrics.registry import MetricLike, own_metric, positive_class
from baho.report.estimates import Label, TaskKind
from baho.report.numbers import counted

# The rows that hold each label of "truth" or "pred"; None where there are too many numbers to be classes.
LabelCounter = Callable[[str], dict[Label, int] | None]


class RareLabelError(InputError):
    """A label that is likely a typing error. Whoever knows where it stands adds that."""

    def __init__(self, label: Label, message: str) -> None:
        super().__init__(message)
        self.label = label


@dataclass(frozen=True)
class Labelling:
    task: TaskKind
    classes: Classes
    columns: tuple[int, ...] = ()  # the column of scores for each class, where each has one
    notes: tuple[str, ...] = ()
    is_reversed: bool = False  # a lone column of scores is for the negative class


def find_labelling(
    count: LabelCounter,
    has_pred: bool,
    proba: Sequence[object],
    *,
    task: str | None,
    metric: MetricLike,
    positive: Label | None,
    classes: Iterable[Label] | None,
    as_written: bool = False,
) -> Labelling:
    """Settles the task and the classes. `proba` has the name of each column of scores, or None where it has none."""
    if not has_pred and not proba:
        raise InputError("There is nothing to score. Pass pred (labels or numbers), proba (scores), or both.")
    check_task(task)
    positive = positive_class(positive, metric)
    of_classes = bool(proba) or positive is not None or classes is not None
    if task is None and isinstance(metric, str) and (named := own_metric(metric)):
        task = "regression" if named.needs == "numbers" else "classification"
    if task == "regression":
        if of_classes:
            raise InputError("proba, positive and classes are for classes, not for regression. Pass only pred.")
        return Labelling("regression", Classes(()))

    truth, pred = count("truth"), count("pred") if has_pred else {}
    notes: tuple[str, ...] = ()
    if task is None and not of_classes:
        _refuse_scores_as_labels(truth, pred)
        numbers = truth is None or pred is None or _are_quantities(truth, pred)
        if truth and pred and len(truth | pred) > 2 and _are_whole([*truth, *pred]):
            reading, other = ("quantities", "multiclass") if numbers else ("classes", "regression")
            notes = (f"The whole numbers are read as {reading}. If they are not, set the task to {other}.",)
        if numbers:
            return Labelling("regression", Classes(()), notes=notes)
    if truth is None or pred is None:
        raise InputError(
            f"{'truth' if truth is None else 'pred'} has more distinct values than the limit of {MOST_CLASSES:,} "
            "classes. Pass scores as proba; for quantities, set the task to regression."
        )
    _refuse_unknown_labels(truth, pred)
    labelling = _class_labelling(truth, pred, proba, positive, classes, as_written)
    if task == "binary" and labelling.task != "binary":
        listed = ", ".join(map(quoted, labelling.classes.labels[:6]))
        raise InputError(f"The task is binary, but there are more than two labels: {listed}. Correct one or the other.")
    return replace(labelling, notes=(*notes, *labelling.notes))


def _is_number(label: Label) -> bool:
    return isinstance(label, int | float)


def _are_whole(labels: Sequence[Label]) -> bool:
    return all(isinstance(label, int | float) and label % 1 == 0 for label in labels)


def _refuse_scores_as_labels(truth: dict[Label, int] | None, pred: dict[Label, int] | None) -> None:
    if truth is None or not (set(truth) == {0, 1} or not all(map(_is_number, truth))):
        return
    known = set(map(label_key, truth))
    if pred is None or any(isinstance(label, float) and label % 1 and label not in known for label in pred):
        raise InputError(
            "truth holds classes, but pred holds fractions. If they are scores or probabilities, pass them as proba; "
            "to judge them as numbers, set the task to regression."
        )


def _are_quantities(truth: dict[Label, int], pred: dict[Label, int]) -> bool:
    labels = list(truth | pred)
    if not all(map(_is_number, labels)):
        return False
    if not _are_whole(labels):
        return True
    if len(labels) <= 2:
        return False
    # A classifier predicts labels that it has seen, though the truth at hand may lack one of a numbered set.
    has_unseen = len(labels) > len(truth) and (
        np.ptp(np.array(labels, dtype=float)) >= len(labels) or not {*truth} & {*pred}
    )
    counts = np.array(list(truth.values()))
    return bool(has_unseen) or guess_task_from_counts(np.array(list(truth), dtype=float), counts) == "regression"


def _refuse_unknown_labels(truth: dict[Label, int], pred: dict[Label, int]) -> None:
    known, called = set(map(label_key, truth)), set(map(label_key, pred))
    if fractions := [key for key in called - known if isinstance(key, float) and key % 1]:
        raise InputError(f"pred holds {min(fractions)}, which is no class of the truth. Pass scores as proba.")
    if called and not known & called and len(known | called) > 2:
        examples = [", ".join(map(quoted, sorted(side, key=label_order)[:3])) for side in (truth, pred)]
        raise InputError(f"truth ({examples[0]}) and pred ({examples[1]}) share no label. Spell them the same way.")


def _class_labelling(
    truth: dict[Label, int],
    pred: dict[Label, int],
    proba: Sequence[object],
    positive: Label | None,
    classes: Iterable[Label] | None,
    as_written: bool,
) -> Labelling:
    listed = [] if classes is None else as_vector(list(classes), "classes").tolist()
    if len(set(listed) if set(listed) <= set(truth) else set(map(label_key, listed))) < len(listed):
        raise InputError("classes names one class twice. Name each once, in the order of proba's columns.")
    keys = set(map(label_key, [*truth, *pred, *listed]))
    notes = []
    if len(proba) == 1 == len(listed) and positive is None:
        positive = listed[0]  # to name one class is the user's word, which a column's name is not
    if len(proba) == 1 and not listed:
        listed = [label for label in truth if _names_class(proba[0], label)][:1]
    named = listed.pop() if len(proba) == 1 == len(listed) else None  # the class that a lone column is for
    if named is not None and len(keys) == 1 and positive is None:
        positive = named
    others = [*pred, *listed]
    if named is not None:
        others.append(named)
    if len(keys) == 1 and not (as_written and len(truth) > 1):
        others.append(_opposite(next(iter(truth)), positive))
    found = classes_from_counts(truth, positive, others=others, name="truth", as_written=as_written)
    labels = found.labels

    if listed and (unlisted := [label for label in labels if label_key(label) in keys - set(map(label_key, listed))]):
        raise InputError(f"The label {quoted(unlisted[0])} is not in classes. List every class there.")
    if never_true := sorted(set(map(label_key, pred)) - set(map(label_key, [*truth, *listed])), key=label_order):
        shown = ", ".join(quoted(label) for label in labels if label_key(label) in never_true[:5])
        notes.append(f"Predicted, but never true: {shown}{' and more' if len(never_true) > 5 else ''}.")
    if proba and len(proba) != len(labels) and (len(proba), len(labels)) != (1, 2):
        _refuse_rare_label(truth, spare=len(labels) - max(len(proba), 2))
        raise InputError(
            f"proba has {counted(len(proba), 'column')}, but there are {len(labels):,} classes. "
            "Pass one column for each class, and name their order with classes."
        )
    columns: tuple[int, ...] = ()
    if len(proba) > 1:
        order = listed or _named_by_columns(proba, labels)
        if not order:
            order = sorted(labels, key=lambda label: (isinstance(label, str), label))  # as scikit-learn sorts them
            shown = ", ".join(map(quoted, order[:4])) + (", …" if len(order) > 4 else "")
            notes.append(f"The columns of proba are taken in sorted order: {shown}. Pass classes if they are not.")
        columns = tuple(Classes(tuple(order)).encode(np.array(labels, dtype=object)).tolist())
    is_reversed = named is not None and label_key(named) != label_key(labels[1])
    if is_reversed:
        notes.append(
            f"The scores are for {quoted(labels[0])}. They were reversed for {quoted(labels[1])}, the positive class."
        )
    return Labelling(
        "binary" if len(labels) == 2 else "multiclass", found, columns, (*found.notes, *notes), is_reversed
    )


def _refuse_rare_label(truth: dict[Label, int], spare: int) -> None:
    """Blames the labels of a few rows, if they are just as many as the `spare` classes that have no scores."""
    usual = sum(truth.values()) / len(truth)
    rare = [label for label in truth if truth[label] <= min(3, usual / 5)]
    if rare and len(rare) == spare:
        label = rare[0]
        others = [str(other) for other in truth if other != label]
        raise RareLabelError(
            label,
            f"truth has the label {quoted(label)} in {counted(truth[label], 'row')}, and proba has no column "
            f"for it. {suggest(str(label), others)}",
        )


def _opposite(only: Label, positive: Label | None) -> Label:
    """The second class, where the rows show one."""
    if _is_number(only) and only in (0, 1):
        return type(only)(not only)
    return positive if positive is not None and label_key(positive) != label_key(only) else f"not {only}"


def _names_class(column: object, label: Label) -> bool:
    """Whether a lone column's name, such as "p_spam", says that it holds this class's probability."""
    named = re.fullmatch(r"(?:\.?pred|p|pr|prob|proba|probability)[_. ](.+)", str(column), re.IGNORECASE)
    # "prob_0" may as well be the first model's or the first fold's.
    return named is not None and isinstance(label_key(label), str) and label_key(named[1]) == label_key(label)


def _named_by_columns(names: Sequence[object], labels: tuple[Label, ...]) -> list[Label]:
    """The class of each column, if names such as "spam" or "p_spam" tell them all."""
    known = {label_key(label): label for label in labels}
    order = []
    for name in map(str, names):
        endings = [name, *(name[mark.end() :] for mark in re.finditer(r"[_. :=]|^\D+(?=\d)", name))]
        order += [known[key] for key in map(label_key, endings) if key in known][:1]
    return order if len(set(order)) == len(labels) else []
