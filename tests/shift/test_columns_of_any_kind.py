"""Broken columns of every kind, rows outside all that the model has seen, and the code that mends."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from advice_code import run_code
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import baho
from baho.cli.requirements import parse_requirement

ROWS = 400
ODD = 'a "b"\nimport os #'


def audit(model, X, y=None, *, train, **options):
    return baho.audit(model, X, y, train=train, n_jobs=1, **options)


def passes(report, rule):
    return all(ruling.is_met for ruling in parse_requirement(rule, report.metric, True).rulings(report))


def days(dates):
    return dates.to_numpy("datetime64[D]").astype(float)


def weekends(dates):
    return np.logical_not(np.is_busday(dates.to_numpy("datetime64[D]"))).astype(float)


def dated(seed, start, span, effect):
    rng = np.random.default_rng(seed)
    day = pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, span, ROWS), "D")
    X = pd.DataFrame({"day": day, "other": rng.normal(size=ROWS)})
    return X, effect(X[["day"]]).ravel() + X["other"].to_numpy() + rng.normal(size=ROWS)


def reading_dates(how, learner):
    return make_pipeline(make_column_transformer((FunctionTransformer(how), ["day"]), remainder="passthrough"), learner)


@pytest.mark.parametrize(("start", "stuck"), [("1940", "1970-01-01"), ("1975", "1970-01-01"), ("1940", "2005-06-01")])
def test_a_stuck_birth_date_is_a_broken_column(start, stuck):
    train, (X, y) = (dated(seed, start, 20_000, lambda day: days(day) / 365) for seed in (0, 1))
    model, X = reading_dates(days, LinearRegression()).fit(*train), X.assign(day=pd.Timestamp(stuck))
    report = audit(model, X, train=train)
    assert (report.shift.kind, report.shift.columns) == ("broken_column", ("day",))
    assert f"100% are {stuck}" in report.shift.message
    assert report.shift.expected.value == pytest.approx(mean_squared_error(y, model.predict(X)) ** 0.5, rel=0.15)
    assert len(run_code(report.advice[0].code, X=X)["rows"]) == ROWS


@pytest.mark.parametrize(
    ("how", "learner", "is_expected"),
    [
        (days, DecisionTreeRegressor(max_depth=5), False),
        (days, LinearRegression(), True),
        (weekends, DecisionTreeRegressor(max_depth=4), True),
    ],
    ids=["a tree cannot follow a trend", "a line can", "weekdays come again"],
)
def test_later_dates_have_an_expected_score_only_if_the_model_is_shown_to_hold_on_them(how, learner, is_expected):
    scale = 0.05 if how is days else 10
    train, (X, y) = (
        dated(seed, year, 365, lambda day: scale * np.array(how(day))) for seed, year in enumerate(["2021", "2022"])
    )
    model = reading_dates(how, learner).fit(*train)
    report, error = audit(model, X, train=train), mean_squared_error(y, model.predict(X)) ** 0.5
    assert report.shift.kind == ("none" if is_expected else "population")
    assert report.shift.expected.value == (pytest.approx(error, rel=0.2) if is_expected else None)
    assert passes(report, "rmse<1000") == is_expected


def messages(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, ROWS)
    words = np.array(["".join(rng.choice(list("abcdefgh"), 5)) for rng in map(np.random.default_rng, range(90))])
    return [" ".join(rng.choice(words[30 * label :][:60], 8)) + " at 10" for label in y], y


def in_greek(texts):
    return [text.translate(str.maketrans("abcdefght", "αβγδεζηθτ")) for text in texts]


@pytest.mark.parametrize(
    ("settings", "change", "is_broken"),
    [
        ({}, in_greek, True),
        ({"analyzer": "char_wb", "ngram_range": (2, 3)}, in_greek, True),
        ({"lowercase": False}, lambda texts: [text.upper() for text in texts], True),
        ({}, lambda texts: [text.upper() for text in texts], False),
    ],
    ids=["another alphabet", "read by letters", "capitals that the model heeds", "capitals that it ignores"],
)
def test_a_text_is_judged_as_the_model_receives_it(settings, change, is_broken):
    train, (texts, _) = messages(0), messages(1)
    model = make_pipeline(TfidfVectorizer(**settings), LogisticRegression()).fit(*train)
    report = audit(model, change(texts), train=train, metric="roc_auc")
    assert report.shift.kind == ("broken_column" if is_broken else "none")
    assert (report.shift.expected.value is None) == is_broken
    assert passes(report, "roc_auc.high>=0.1") != is_broken


def test_a_text_column_that_is_partly_in_another_alphabet_is_blamed_and_every_view_says_why_no_score_is_expected():
    (old, labels), (new, truth) = messages(0), messages(1)
    train, X = (pd.DataFrame({"note": old}), labels), pd.DataFrame({"note": in_greek(new[:200]) + new[200:]})
    model = make_pipeline(
        make_column_transformer((TfidfVectorizer(), "note"), sparse_threshold=0), LogisticRegression()
    )
    model.fit(*train)
    assert audit(model, X, truth, train=train).shift.columns == ("note",)
    report = audit(model, X, train=train)
    assert "50% are in words that the model does not know" in report.shift.message
    assert run_code(report.advice[0].code, X=X)["cells"].tolist() == X["note"][:10].tolist()
    for view in (" ".join(repr(report).split()), report.to_markdown(), report.to_html()):
        assert "outside all that the model has seen" in view
        assert "in the training rows" in view


def measured(seed, low=0):
    rng = np.random.default_rng(seed)
    size = rng.uniform(50, 150, ROWS) + low
    X = pd.DataFrame({ODD: size, "rooms": size / 25 + rng.normal(0, 0.5, ROWS), "age": rng.gamma(2, 10, ROWS)})
    return X, 2 * size - X["age"].to_numpy() + rng.normal(0, 5, ROWS)


def test_real_rows_beyond_the_old_range_are_another_population_with_no_expected_score():
    train, (X, y) = measured(0), measured(1, low=120)
    model = DecisionTreeRegressor(max_depth=6).fit(*train)
    blind = audit(model, X, train=train)
    assert (blind.shift.kind, blind.shift.expected.value) == ("population", None)
    assert "Without labels, RMSE cannot be estimated on the new rows" in blind.shift.message
    assert not passes(blind, "rmse<1e9")
    assert audit(model, X, y, train=train).shift.kind == "population"


@pytest.mark.parametrize(
    ("change", "words", "container"),
    [
        (lambda X: {ODD: np.log(X[ODD])}, "logarithms", pd.DataFrame),
        (lambda X: {"age": X["age"] * 1.8 + 32}, "times larger and", pl.from_pandas),
        (lambda X: {"age": X["age"] ** 2}, "most values are", pd.DataFrame),
        (lambda X: {"age": X[ODD], ODD: X["age"]}, "each other's values", np.asarray),
        (lambda X: {"age": X["age"].where(X.index % 20 > 0, 9999)}, "5% are 9,999", pd.DataFrame),
    ],
    ids=["logged", "Fahrenheit", "squared", "swapped", "a sentinel"],
)
def test_the_code_of_a_mend_gives_the_score_that_it_promises(change, words, container):
    (old, labels), (X, y) = measured(0), measured(1)
    train, X = (container(old), labels), container(X.assign(**change(X)))
    model, as_given = LinearRegression().fit(*train), np.array(X)
    report = audit(model, X, y, train=train, metric="mse")
    assert [cause.kind for cause in report.shift.causes] == ["broken_column"]
    assert words in report.shift.message
    advice = next(each for each in report.advice if each.remedy == "mend_column" and not each.reason)
    mended = run_code(advice.code, X=X)["X"]
    assert type(mended) is type(X) and np.array_equal(X, as_given)
    assert mean_squared_error(y, model.predict(mended)) == pytest.approx(advice.after, rel=1e-4)
    assert advice.after < 0.5 * advice.before
    assert advice.code.rstrip() in repr(report)


def test_many_new_levels_are_not_taken_for_spellings_of_a_few_old_ones():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"plan": rng.choice(["low", "mid", "high"], ROWS)})
    y = X["plan"].map({"low": 0, "mid": 5, "high": 10}) + rng.normal(size=ROWS)
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression()).fit(X, y)
    report = audit(model, X.assign(plan=[f"k{row % 40}" for row in range(ROWS)]), train=(X, y))
    assert report.shift.columns == ("plan",) and report.advice[0].summary == 'fill "plan" again at its source'


def test_spellings_stay_text_in_the_code_that_restores_them():
    levels = np.array([ODD, "it's", "np.x\\"])
    old, new = (pd.DataFrame({7: np.random.default_rng(seed).choice(levels, ROWS)}) for seed in (0, 1))
    y = old[7].str.len() + np.random.default_rng(2).normal(size=ROWS)
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression()).fit(old, y)
    shouted = new.map(str.upper)
    code = audit(model, shouted, train=(old, y)).advice[0].code
    names = run_code(code, X=shouted)
    assert names["X"][7].tolist() == new[7].tolist()
    assert not {"os", "np"} & names.keys()


def test_columns_with_like_values_are_known_to_be_swapped_by_what_they_go_with():
    def sparse_counts(seed):
        rng = np.random.default_rng(seed)
        topics = rng.normal(size=(ROWS, 2))
        X = pd.DataFrame((topics[:, np.arange(8) % 2] + rng.normal(size=(ROWS, 8)) - 1).clip(0)).add_prefix("w")
        return X, X["w0"] - X["w1"] + rng.normal(0, 0.3, ROWS)

    train, (X, _) = sparse_counts(0), sparse_counts(1)
    shift = audit(LinearRegression().fit(*train), X.assign(w0=X["w1"], w1=X["w0"]), train=train).shift
    assert (shift.kind, set(shift.columns)) == ("broken_column", {"w0", "w1"})


def test_one_conversion_of_every_column_is_one_fault_with_one_mend():
    X, y = load_digits(n_class=3, return_X_y=True)
    train = X[::2] / 16, y[::2]
    report = audit(LinearRegression().fit(*train), X[1::2], train=train)
    assert "16 times larger" in report.shift.message
    (code,) = [advice.code for advice in report.advice if advice.code]
    assert np.array_equal(run_code(code, X=X[1::2])["X"], X[1::2] / 16)


def test_texts_that_are_cut_short_have_an_expected_score():
    train, (texts, y) = messages(0), messages(1)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(*train)
    texts = [text[:18] for text in texts]
    shift = audit(model, texts, train=train, metric="accuracy").shift
    assert shift.kind == "broken_column"
    assert shift.expected.value == pytest.approx(model.score(texts, y), abs=0.05)


def test_a_sparse_matrix_whose_rows_are_all_empty_has_no_expected_score():
    (old, y), (new, _) = messages(0), messages(1)
    words = TfidfVectorizer(token_pattern="[a-h]{5}").fit(old)
    train = words.transform(old), y
    assert (
        audit(LogisticRegression().fit(*train), words.transform(in_greek(new)), train=train).shift.expected.value
        is None
    )


def test_one_new_row_is_no_stuck_column_but_may_lie_outside():
    train, (X, _) = measured(0), measured(1)
    model = LinearRegression().fit(*train)
    assert audit(model, X[:1], train=train).shift.kind == "none"
    assert not passes(audit(model, X[:1].assign(age=5000), train=train), "rmse<100")
