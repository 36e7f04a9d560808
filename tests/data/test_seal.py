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
from baho.resampling.holdout import hold_out
from baho.resampling.run import Run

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
    "column added": lambda table, more: table.assign(new=np.random.default_rng(1).normal(size=len(table))),
    "column removed": lambda table, more: table.drop(columns=table.columns[-2]),
    "column changed": lambda table, more: table.apply(lambda c: c.shift() if c.name == table.columns[-2] else c),
    "columns renamed": lambda table, more: table.rename(columns=lambda name: name if name == "y" else f"{name}_"),
    "appended": lambda table, more: pd.concat([table, more]),
    "row deleted": lambda table, more: table.drop(index=5),
    "label corrected": lambda table, more: with_label_corrected(table),
}


def sealed(table, y="y", **options):
    rows = hold_out([], table, y, Run(options))[1].open()[1].rows
    return set(table.index[rows] if isinstance(table, pd.DataFrame) else rows)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("kind", TABLES)
def test_the_sealed_rows_survive_a_change_to_the_table(kind, change):
    whole = TABLES[kind](np.random.default_rng(0), ROWS + ROWS // 20)
    table = whole[:ROWS]
    before, after = sealed(table), sealed(CHANGES[change](table, whole[ROWS:])) & set(table.index)
    assert len(before) == pytest.approx(ROWS / 5, abs=4)
    assert len(after & before) >= 0.9 * len(after)


def kept(before, after):
    return len(before & after) / len(before)


def customers(rows=1_000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"plan": rng.choice(list("abc"), rows), "age": rng.integers(20, 70, rows)})
    return table.assign(income=rng.lognormal(size=rows), debt=rng.normal(size=rows), y=rng.integers(2, size=rows))


@pytest.mark.parametrize("name", ["plan", "age", "debt"])
def test_only_the_first_column_of_rare_values_names_the_rows(name):
    table = customers()
    assert kept(sealed(table), sealed(table.drop(columns=name))) >= 0.9
    assert kept(sealed(table), sealed(table.assign(**{name: table[name] * 2}))) >= 0.9


def test_dropping_the_column_that_names_the_rows_moves_none():
    assert sealed(customers()) == sealed(customers(), drop=["plan", "income"])


@pytest.mark.parametrize("kind", ["array", "few values", "text", "sparse", "word counts"])
def test_a_column_at_the_right_of_any_container_keeps_the_test_rows(kind):
    rng = np.random.default_rng(0)
    y, new = rng.integers(2, size=ROWS), rng.normal(size=(ROWS, 1))
    if kind == "text":
        X = [" ".join(rng.choice(list("abcdefgh"), 9)) for _ in y]
        wider = pd.DataFrame({"text": X, "new": new[:, 0]})
    elif kind in ("sparse", "word counts"):
        X = sparse.random(ROWS, 2_000, density=0.01, random_state=0, format="csr")
        X = X if kind == "sparse" else X.ceil()
        wider = sparse.hstack([X, new])
    else:
        X = rng.normal(size=(ROWS, 3)) if kind == "array" else rng.integers(4, size=(ROWS, 8))
        wider = np.hstack([X, new])
    assert kept(sealed(X, y), sealed(wider, y)) >= 0.9


@pytest.mark.parametrize("times", [2, 3])
def test_copies_stay_sealed_when_a_new_column_tells_them_apart(times):
    table = pd.concat([customers(400)] * times, ignore_index=True)
    assert kept(sealed(table), sealed(table.assign(new=np.random.default_rng(1).normal(size=len(table))))) >= 0.9


@pytest.mark.parametrize("name", ["Unnamed: 0", "row", "paid"])
def test_a_row_number_names_no_row(name):
    def numbered(table):
        return pd.concat([pd.Series(range(len(table)), table.index, name=name), table], axis=1)

    table = customers()
    assert sealed(table) == sealed(numbered(table)) == sealed(numbered(table.sort_values("debt")))


@pytest.mark.parametrize("ids", [np.arange(1_000), np.arange(1_000) + 10**15, [f"c{row}" for row in range(1_000)]])
def test_an_identifier_at_the_left_names_the_rows(ids):
    table = customers()
    table.insert(0, "customer_id", ids)
    assert sealed(table) == sealed(table.drop(columns="plan").assign(income=np.log(table.income)))


@pytest.mark.parametrize("values", [2, 30, 1_000])
def test_a_growing_table_has_no_size_at_which_the_test_rows_are_drawn_anew(values):
    rng = np.random.default_rng(0)
    X, y = rng.integers(values, size=(4_000, 20)), rng.normal(size=4_000)
    sizes = np.geomspace(1_000, 4_000, 20).astype(int)
    seals = [sealed(X[:size], y[:size]) for size in sizes]
    assert min(map(kept, seals, seals[1:])) >= 0.9


def test_the_test_rows_are_a_fair_sample_of_the_columns_that_name_them():
    table = customers(3_000).drop(columns="income").assign(debt=lambda frame: frame.debt.round())
    is_test = pd.Series(table.index.isin(sealed(table)))
    assert is_test.groupby(table.plan).mean().to_numpy() == pytest.approx(0.2, abs=0.04)
    assert is_test.groupby(table.age).mean().between(0.03, 0.4).all()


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
    for some in (X, X[["n", "x"]]):
        assert sealed(some, y) == sealed(some.to_numpy(), y) == sealed(sparse.csr_matrix(some), y)


@pytest.mark.parametrize("kind", TABLES)
def test_with_a_key_no_column_moves_a_row(kind):
    table = TABLES[kind](np.random.default_rng(0), ROWS)
    table = pd.concat([table, table[:20]], ignore_index=True).assign(id=lambda frame: frame.index + 10**15)
    before = sealed(table, key="id")
    assert before == sealed(table.assign(new=np.linspace(0, 1, len(table))), key="id")
    assert before == sealed(table.drop(columns=table.columns[1]), key="id")
    assert before == sealed(table.astype({"id": str}), key="id")
    assert "id" not in hold_out([], table, "y", Run({"key": "id"}))[0].data.kinds


@pytest.mark.parametrize("copies", [20, ROWS])
def test_with_a_key_no_copy_of_a_test_row_is_trained_on(copies):
    table = TABLES["numbers"](np.random.default_rng(0), ROWS)
    table = pd.concat([table, table[:copies]], ignore_index=True)
    training, test = hold_out([], table, "y", Run({"key": table.index}))[1].open()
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
        hold_out([], np.arange(6.0), np.arange(6.0), Run({"key": key}))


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
