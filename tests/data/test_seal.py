import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import baho
from baho.cli.app import main
from baho.fitting.holdout import hold_out

ROWS = 780


def mixed(rng, rows):
    frame = pd.DataFrame(
        {"x": rng.normal(size=rows), "n": rng.integers(9, size=rows), "c": rng.choice(["u", "v", None], rows)}
    )
    return frame.assign(day=pd.Timestamp("2024") + pd.to_timedelta(rng.integers(99, size=rows), "D"))


TABLES = {
    "two classes": lambda rng, rows: mixed(rng, rows).assign(y=rng.choice(["a", "b"], rows, p=[0.9, 0.1])),
    "many classes": lambda rng, rows: mixed(rng, rows).assign(y=rng.integers(12, size=rows)),
    "numbers": lambda rng, rows: mixed(rng, rows).assign(y=rng.normal(size=rows)),
    "flags": lambda rng, rows: pd.DataFrame(rng.integers(2, size=(rows, 30))).assign(y=rng.integers(2, size=rows)),
}


def with_label_corrected(table):
    return table.assign(y=table.y.where(table.index != 3, table.y[table.y != table.y[3]].iloc[0]))


CHANGES = {
    "sorted": lambda table, more: table.sort_values(["y", table.columns[0]], ascending=False),
    "columns reordered": lambda table, more: table[table.columns[::-1]],
    "appended": lambda table, more: pd.concat([table, more]),
    "row deleted": lambda table, more: table.drop(index=5),
    "label corrected": lambda table, more: with_label_corrected(table),
}


def sealed(table, y="y", **options):
    rows = hold_out([], table, y, options)[1].open()[1].rows
    return set(table.index[rows] if isinstance(table, pd.DataFrame) else rows)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("kind", TABLES)
def test_the_sealed_rows_survive_a_change_to_the_table(kind, change):
    whole = TABLES[kind](np.random.default_rng(0), ROWS + ROWS // 20)
    table = whole[:ROWS]
    before, after = sealed(table), sealed(CHANGES[change](table, whole[ROWS:])) & set(table.index)
    assert len(before) == pytest.approx(ROWS / 5, abs=4)
    assert len(after & before) >= 0.9 * len(after)


def test_rows_that_are_equal_by_chance_are_parted_and_stay_put():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(ROWS, 3)), columns=["a", "b", "y"])
    before = sealed(table)
    assert table.index.isin(before)[table.a + table.b == 0].mean() == pytest.approx(0.2, abs=0.08)
    assert len(sealed(table.drop(index=5)) - before) <= 2


def test_the_container_and_a_trip_through_a_file_move_no_row(tmp_path):
    table = TABLES["numbers"](np.random.default_rng(0), ROWS)
    table.to_csv(tmp_path / "table.csv", index=False)
    assert sealed(table) == sealed(pl.from_pandas(table)) == sealed(pd.read_csv(tmp_path / "table.csv"))
    X, y = table[["x", "n"]], table.y.to_numpy()
    assert (
        sealed(X, y) == sealed(X.to_numpy(), y) == sealed(X.to_numpy()[:, ::-1], y) == sealed(sparse.csr_matrix(X), y)
    )


@pytest.mark.parametrize("kind", TABLES)
def test_with_a_key_no_column_moves_a_row(kind):
    table = TABLES[kind](np.random.default_rng(0), ROWS)
    table = pd.concat([table, table[:20]], ignore_index=True).assign(id=lambda frame: frame.index + 10**15)
    before = sealed(table, key="id")
    assert before == sealed(table.assign(new=np.linspace(0, 1, len(table))), key="id")
    assert before == sealed(table.drop(columns=table.columns[1]), key="id")
    assert before == sealed(table.astype({"id": str}), key="id")
    assert "id" not in hold_out([], table, "y", {"key": "id"})[0].data.kinds


@pytest.mark.parametrize("copies", [20, ROWS])
def test_with_a_key_no_copy_of_a_test_row_is_trained_on(copies):
    table = TABLES["numbers"](np.random.default_rng(0), ROWS)
    table = pd.concat([table, table[:copies]], ignore_index=True)
    training, test = hold_out([], table, "y", {"key": table.index})[1].open()
    assert not set(training.rows % ROWS) & set(test.rows % ROWS)
    assert len(training) + len(test) >= len(table) - 20


def test_groups_are_sealed_by_their_names():
    table = TABLES["numbers"](np.random.default_rng(0), ROWS).assign(who=[f"p{row % 60}" for row in range(ROWS)])
    assert sealed(table, groups="who") == sealed(table[::-1].drop(columns="x"), groups="who")


@pytest.mark.parametrize(
    ("key", "message"), [([0, 1, 2, 3, 4, 4], '"4" twice.*groups'), ([0, 1, 2, 3, 4, None], "row 5")]
)
def test_a_key_names_each_row_once(key, message):
    with pytest.raises(baho.InputError, match=message):
        hold_out([], np.arange(6.0), np.arange(6.0), {"key": key})


def given_split():
    rng = np.random.default_rng(0)
    table = mixed(rng, 300).assign(
        flag=rng.random(300) < 0.5, id=range(300), y=lambda frame: frame.x + rng.normal(size=300)
    )
    table = pd.concat([table, table[:30].assign(id=range(300, 330))], ignore_index=True)
    return table.assign(part=np.resize(["train", "train", "validation", "test", "train"], len(table)))


def spoiled(table, cell):
    written = (table.part == "test") & (table.index % 2 == 0)
    return table.apply(lambda column: column if column.name == "part" else column.astype(object).mask(written, cell))


@pytest.mark.parametrize("cell", ["some words", None, 1e300])
@pytest.mark.parametrize(
    "model",
    [
        "tree",
        make_pipeline(make_column_transformer(("passthrough", make_column_selector(dtype_include="number"))), Ridge()),
    ],
)
def test_what_the_test_rows_hold_changes_nothing(model, cell):
    def diagnose(table):
        return baho.diagnose(model, table, "y", split="part", remedies=["more_features", "more_data"], n_jobs=1)

    assert diagnose(spoiled(given_split(), cell).infer_objects()) == diagnose(given_split())


def test_what_a_files_test_rows_hold_changes_nothing(tmp_path, capsys):
    def diagnose(table):
        table.to_csv(tmp_path / "table.csv", index=False)
        flags = ["--target", "y", "--split-column", "part", "--remedy", "none", "--json", "-", "--jobs", "1"]
        with pytest.raises(SystemExit, match="0"):
            main(["diagnose", str(tmp_path / "table.csv"), *flags])
        return json.loads(capsys.readouterr().out)

    clean = given_split().astype({"day": str})
    assert diagnose(spoiled(clean, "oops")) == diagnose(spoiled(clean, None)) == diagnose(clean)
