"""What a log's column is, by the words of its name: the same rules for every framework."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

Side = Literal["train", "validation", "test"]

_SIDES: dict[str, Side] = {
    **dict.fromkeys(("train", "training", "trn", "tr", "learn"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "eval", "evaluation", "dev", "holdout"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_SYNONYMS = {"acc": "accuracy", "losses": "loss", "err": "error"}
_FILLERS = {"epoch", "step", "batch", "metrics", "avg", "average", "mean"}  # they say when or how, and not what
_COUNTERS = {  # the finest first. The last is the unnamed column in which pandas writes its row numbers
    r"(trainer|train)?(global)?steps?": "step",
    r"iter(ation)?s?": "step",
    r"(boosting)?rounds?": "round",
    r"(train)?epochs?": "epoch",
    r"column1|unnamed0": "epoch",
}
_LOWER = re.compile(r"loss|error|entropy|deviance|perplexity|^(r?msl?e|mae|mape|l[12]|nll|ppl|[wc]er|cost|brier|fid)")
_HIGHER = re.compile(r"accuracy|auc|auroc|precision|recall|iou|dice|bleu|rouge|ndcg|f1|^(top\d|map|r2|psnr|ssim|mcc)")


class Name(NamedTuple):
    side: Side | None
    words: tuple[str, ...]  # the rest, which say what is measured

    @property
    def measure(self) -> str:
        return "".join(self.words)

    @property
    def is_side(self) -> bool:
        """Whether it names a set of rows and nothing else, as "valid_1" does."""
        return self.side is not None and not self.words

    @property
    def higher_is_better(self) -> bool | None:
        """None where the name does not tell."""
        if _LOWER.search(self.measure):
            return False
        return True if _HIGHER.search(self.measure) else None

    @property
    def is_learning_rate(self) -> bool:
        return "lr" in self.words or "learningrate" in self.measure


def parse_name(column: str) -> Name:
    """Such as ("validation", ("box", "loss")) for "val/box_loss". A number after a side is part of the side."""
    side, words, previous = None, [], ""
    for word in map(str.lower, _WORD.findall(column)):
        if word in _SIDES:
            side = _SIDES[word] if side in (None, "train") else side
        elif word not in _FILLERS and not (word.isdigit() and previous in _SIDES):
            words.append(_SYNONYMS.get(word, word))
        previous = word
    return Name(side, tuple(dict.fromkeys(words)))


def step_names(columns: Iterable[str]) -> dict[str, str]:
    """The columns that count steps, the finest first, each with its unit."""
    plain = {column: re.sub(r"[\W_]", "", column.lower()) for column in columns}
    return {name: unit for form, unit in _COUNTERS.items() for name in plain if re.fullmatch(form, plain[name])}
