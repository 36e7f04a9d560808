"""Loading a pretrained text model, and remembering what it has embedded."""

import io
from collections.abc import Iterable, Sequence
from contextlib import redirect_stderr
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from baho.errors import InputError, UserCodeError, user_code
from baho.report.files import AnyPath

SUGGESTED = "sentence-transformers/all-MiniLM-L6-v2"
LIBRARIES = ("sentence_transformers", "transformers", "torch")

# A model's signature is the start of its embedding of this sentence. Saved models hold it, so it must never change.
_SENTENCE, _SIGNATURE_LENGTH = "The parcel came two days late, but nothing was broken.", 16
_ROUNDING = 0.02  # the relative error of 16-bit floats, with room to spare
_MOST_TEXTS = 100_000  # that are remembered unasked, so that a model in service does not grow without end


class TextModel:
    """A sentence-transformers model, with the embeddings that it has made.

    Its pickle holds the embeddings and not the weights, so a worker that is sent every text's never loads PyTorch.
    """

    def __init__(self, name: str, signature: tuple[float, ...] = (), network: Any = None) -> None:
        self.name, self.signature, self._network = name, signature, network
        self._known: dict[str, np.ndarray] = {}

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.name, self.signature, list(self._known), np.array(list(self._known.values())))

    def remember(self, texts: Iterable[str]) -> None:
        """Embeds those of the texts that are new, and keeps them however many they are."""
        self._known |= self._embedded(texts)

    def encode(self, texts: Sequence[str], **_: object) -> np.ndarray:
        """A row for each text. skrub calls this as it would the network's own method."""
        new = self._embedded(texts)
        if len(self._known) < _MOST_TEXTS:
            self._known |= new
        return np.array([new[text] if text in new else self._known[text] for text in texts])

    def has_signature(self, other: Sequence[float]) -> bool:
        own = np.array(self.signature)
        return len(other) == len(own) and bool(np.linalg.norm(own - other) <= _ROUNDING * np.linalg.norm(own))

    def _embedded(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        new = [str(text) for text in dict.fromkeys(texts) if text not in self._known]
        if not new:
            return {}
        if self._network is None:
            self._network = _network(self.name, may_download=False)
        return dict(zip(new, _encoded(self._network, new), strict=True))


HELD: dict[str, TextModel] = {}  # this process's, by name, where every copy of an encoder finds its own


def load(given: AnyPath, *, may_download: bool) -> TextModel:
    """The model of this hub name or folder, loaded afresh. Raises `InputError` if it cannot be had."""
    folder = Path(given).expanduser()
    if not folder.is_dir() and (isinstance(given, PathLike) or str(given).startswith((".", "~")) or folder.anchor):
        raise InputError(f'There is no folder "{given}" with a text model. Give its folder or hub name (--embed).')
    name = str(folder.resolve() if folder.is_dir() else given)
    try:
        network = _network(name, may_download=may_download)
        signature = _encoded(network, [_SENTENCE])[0, :_SIGNATURE_LENGTH]
    except UserCodeError as error:
        raise InputError(_why_not_loaded(name, error, may_download=may_download)) from error
    HELD[name] = TextModel(name, tuple(round(value, 6) for value in signature.tolist()), network)
    return HELD[name]


def _why_not_loaded(name: str, error: UserCodeError, *, may_download: bool) -> str:
    if "trust_remote_code" in str(error.__cause__):
        return f'The text model "{name}" needs code of its own, which baho never runs. Name another (--embed).'
    if Path(name).is_dir():
        return f'The folder "{name}" holds no text model that sentence-transformers can load. {error}.'
    if may_download:
        return (
            f'The text model "{name}" cannot be had. {error}. Check the name and the connection, or give a folder. '
            f"A small model for English is {SUGGESTED}."
        )
    return (
        f'The text model "{name}" is not on this machine, and baho downloads only what you name. '
        "If you trust it, name it to predict, audit or diagnose with --embed (embed=), or a folder that holds it."
    )


def _network(name: str, *, may_download: bool) -> Any:
    try:
        with user_code():
            library = import_module("sentence_transformers")
    except UserCodeError as error:
        raise InputError(
            f"A text model needs sentence-transformers, which cannot be imported. {error}. "
            "Install it: pip install sentence-transformers"
        ) from error
    with user_code(), redirect_stderr(io.StringIO()):  # its progress bars would tear baho's own
        return library.SentenceTransformer(name, trust_remote_code=False, local_files_only=not may_download)


def _encoded(network: Any, texts: list[str]) -> np.ndarray:
    with user_code():
        return np.asarray(network.encode(texts, show_progress_bar=False))


def _received(name: str, signature: tuple[float, ...], texts: list[str], embeddings: np.ndarray) -> TextModel:
    """Adds what another process has embedded to this one's model of that name."""
    if name not in HELD or HELD[name].signature != signature:
        HELD[name] = TextModel(name, signature)
    HELD[name]._known.update(zip(texts, embeddings, strict=True))
    return HELD[name]
