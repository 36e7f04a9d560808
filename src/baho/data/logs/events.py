"""The scalars of TensorBoard's event files."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baho.data.logs.names import parse_name
from baho.data.vectors import Floats
from baho.errors import InputError

_HEAD, _CHECKSUM = 12, 4  # bytes before and after each record. The first 8 hold its length
_FLOATS = {1: "<f4", 2: "<f8"}  # by TensorFlow's number for the type


def event_files(path: Path) -> dict[str, dict[Path, str]]:
    """For each run at the path, its files in the order of their writing, each with a prefix for its tags.

    A subfolder such as "train" or "validation" is a side of its parent's run. Any other is a run of its own.
    """
    if not path.is_dir():
        return {"": {path: ""}} if "tfevents" in path.name else {}
    runs: dict[str, dict[Path, str]] = defaultdict(dict)
    for file in sorted(filter(Path.is_file, path.rglob("*tfevents*"))):
        folder = file.parent.relative_to(path)
        if parse_name(folder.name).side:
            runs[str(folder.parent)][file] = f"{folder.name}/"
        else:
            runs[str(folder)][file] = ""
    if not runs:
        raise InputError(f'"{path}" is a folder with no TensorBoard files. Name the log in it.')
    return runs


def read_events(files: Mapping[Path, str]) -> dict[str, tuple[Floats, Floats]]:
    """The steps and the values of each tag."""
    try:
        from google.protobuf.message import DecodeError
        from tensorboard.compat.proto.event_pb2 import Event
    except ImportError:
        raise InputError("TensorBoard files need its library. Install it: pip install tensorboard") from None
    found: dict[str, array[float]] = defaultdict(lambda: array("d"))
    for file, prefix in files.items():
        try:
            for event in map(Event.FromString, _records(file.read_bytes())):
                for value in event.summary.value:
                    if (scalar := _scalar(value)) is not None:
                        found[prefix + value.tag].extend((event.step, scalar))
        except (DecodeError, OSError) as error:
            raise InputError(f'"{file}" cannot be read as TensorBoard events ({error}). Copy it again.') from None
    return {tag: (np.array(pairs[::2]), np.array(pairs[1::2])) for tag, pairs in found.items()}


def _records(content: bytes) -> Iterator[bytes]:
    """All but a last one that is half written. The library's own loop spends minutes on checksums, in Python."""
    start = 0
    while (end := start + _HEAD + int.from_bytes(content[start : start + 8], "little")) <= len(content):
        yield content[start + _HEAD : end]
        start = end + _CHECKSUM


def _scalar(value: Any) -> float | None:
    """PyTorch writes a plain value, and TensorFlow a tensor of one. None for an image, a text or a histogram."""
    if value.HasField("simple_value"):
        return float(value.simple_value)
    tensor = value.tensor
    if tensor.dtype not in _FLOATS:
        return None
    numbers = [*tensor.float_val, *tensor.double_val, *np.frombuffer(tensor.tensor_content, _FLOATS[tensor.dtype])]
    return float(numbers[0]) if len(numbers) == 1 else None
