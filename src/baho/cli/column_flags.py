"""From the flags that name columns to a table, and to the options that a verb takes for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baho.cli.flags import ReadingFlags
from baho.options import Options, declared

if TYPE_CHECKING:
    import pandas as pd

    from baho.data.reading import ReadOptions, Table

# Options that name columns of the table. One that is dropped need not be readable.
_COLUMNS = {name: one for name, one in declared(Options).items() if one.metavar == "COL" and name != "drop"}


def role_columns(options: Mapping[str, Any]) -> dict[str, str]:
    """The options that each name one column, such as `groups`, with that name."""
    return {name: options[name] for name, option in _COLUMNS.items() if name in options and option.kind is str}


def named_columns(options: Mapping[str, Any]) -> list[str]:
    """Every column that an option names, and that must be read."""
    listed = [column for name, option in _COLUMNS.items() if option.kind is not str for column in options.get(name, ())]
    return [*role_columns(options).values(), *listed]


def read_options(reading: ReadingFlags, needed: Iterable[str], options: Mapping[str, Any]) -> "ReadOptions":
    """How to read a table that must hold the `needed` columns, and those that the options name."""
    from baho.data.reading import ReadOptions

    given = ReadOptions(**reading, needed=(*needed, *named_columns(options)))
    return replace(given, unused=options.get("drop", ()), key=options.get("key"))


def read_like(training: "Table", path: Path, how: "ReadOptions", columns: Sequence[str] = ()) -> "Table":
    """A further table, read by the training table's notations. It needs all that one's columns, or else these."""
    from baho.data.reading import read_table

    notations = {name: notation for name, notation in training.notations.items() if name not in training.unused}
    needed = tuple(map(training.find, (*how.needed, *(columns or notations))))
    # The lines to skip are lines of the training file, and a column that is dropped need not be here.
    how = replace(how, notations=notations, needed=needed, unused=(), others="try", skip_lines=(), sealed_by=None)
    other = read_table(path, how)
    for name in (name for name in needed if training.notations[name].kind == "boolean"):
        # Flags are read as words where they have gaps, and must then be so in both tables.
        if training.frame[name].dtype != other.frame[other.find(name)].dtype:
            for table in (training, other):
                table.frame[table.find(name)] = table.frame[table.find(name)].replace({True: "true", False: "false"})
    return other


def as_in_table(options: Mapping[str, Any], table: "Table") -> dict[str, Any]:
    """The options, with each column spelt as the table has it, and the columns of `by` as values."""
    found = dict(options)
    for name in _COLUMNS.keys() & options.keys():
        found[name] = table.find(options[name]) if _COLUMNS[name].kind is str else list(map(table.find, options[name]))
    if "by" in found:
        found["by"] = table.frame[list(dict.fromkeys(found["by"]))]
    return found


def with_role_values(options: Mapping[str, Any], table: "Table") -> dict[str, Any]:
    """As `as_in_table`, for a verb that gets no table: each role's column is given as its values."""
    found = as_in_table(options, table) | {"drop": ()}
    return found | {role: table.frame[name] for role, name in role_columns(found).items()}


def labels_of(table: "Table", name: str, reading: ReadingFlags) -> "pd.Series":
    """A column of the target. Under --category its labels are compared as they are written."""
    column = table.frame[table.find(name)]
    return column.astype("category") if column.name in map(table.find, reading.get("categories", ())) else column


def keep_spellings(table: "Table", reading: ReadingFlags) -> None:
    """Makes a column of --category categorical where two of its values would otherwise count as one."""
    from baho.data.texts import commonest_spellings

    for name in reading.get("categories", ()):
        for column in (column for column in table.names if column.casefold() == name.casefold()):
            if commonest_spellings(table.frame[column]):
                table.frame[column] = table.frame[column].astype("category")
