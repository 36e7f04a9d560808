"""Ranges for numbers and sets of labels: made by `select`, given by `predict`, and judged by `score` and `audit`."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier

import baho
from baho.checks.segments.low_coverage import check_coverage
from baho.cli.app import main
from baho.inspection.conformal import from_scores
from baho.inspection.segments import Piece
from baho.learners.saving.opening import open_trained
from baho.metrics.predictions import Predictions
from baho.report.numbers import full

FIXTURES = Path(__file__).parents[1] / "fixtures"
ODD_LABELS = np.array(["=1+1", 'a|b, "c"', "-ve", "猫"])


def homes(rows, seed):
    """The price is five times as noisy in the country, which does not move its mean."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.uniform(1, 9, rows), "place": rng.choice(["town", "country"], rows)})
    return X.assign(price=100 + 20 * X["size"] + rng.normal(size=rows) * np.where(X["place"] == "town", 2, 10))


def pets(rows, seed, labels=ODD_LABELS):
    rng = np.random.default_rng(seed)
    codes = rng.integers(len(labels), size=rows)
    return pd.DataFrame({"a": codes + rng.normal(size=rows), "b": rng.normal(size=rows), "kind": labels[codes]})


def saved(folder, model, X, y, grid=None, **options):
    path = folder / "model.skops"
    return path, baho.select(model, X, y, grid=grid or {"alpha": [0.01]}, save=path, n_jobs=1, **options)


def covered(found, truth):
    if "labels" in found:
        return np.array([label in labels for label, labels in zip(truth, found["labels"], strict=True)])
    return np.asarray((found["lower"] <= truth) & (truth <= found["upper"]))


def run(*arguments):
    with pytest.raises(SystemExit) as end:
        main(list(map(str, arguments)))
    return end.value.code


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    path = tmp_path_factory.mktemp("priced") / "model.skops"
    return path, baho.select("linear", homes(2_500, 0), "price", degrees=1, lambdas=0.1, save=path, n_jobs=1)


@pytest.fixture(scope="module")
def sorted_pets(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("pets"), GaussianNB(), pets(2_500, 0), "kind", {"var_smoothing": [1e-9]})


# Numbers


@pytest.mark.parametrize("level", [0.2, 0.8, 0.9, 0.99])
def test_ranges_hold_at_any_level(priced, level):
    new = homes(10_000, 1)
    found = baho.predict(priced[0], new, interval=level)
    assert list(found) == ["prediction", "lower", "upper"]
    assert found["prediction"].between(found["lower"], found["upper"]).all()
    assert covered(found, new["price"]).mean() == pytest.approx(level, abs=3 * np.sqrt(level * (1 - level) / 1_700))


def test_ranges_are_wider_where_the_model_errs_more(priced):
    new = homes(10_000, 1)
    found = baho.predict(priced[0], new, interval=0.9)
    widths = (found["upper"] - found["lower"]).groupby(new["place"]).mean()
    assert widths.to_dict() == pytest.approx({"town": 2 * 1.645 * 2, "country": 2 * 1.645 * 10}, rel=0.15)
    assert pd.Series(covered(found, new["price"])).groupby(new["place"]).mean().between(0.87, 0.93).all()


def test_a_row_with_gaps_new_categories_or_far_values_gets_a_range_of_a_usual_width(priced):
    odd = pd.DataFrame({"size": [np.nan, 5, 1e4], "place": [None, "moon", "town"]})
    with pytest.warns(UserWarning, match="never saw"):
        found = baho.predict(priced[0], odd, interval=0.9)
    assert (found["upper"] - found["lower"]).between(3, 40).all()


@pytest.mark.parametrize(
    ("target", "limits"),
    [
        (lambda z: np.exp(z), (0, None)),
        (lambda z: -np.exp(z), (None, 0)),
        (lambda z: norm.cdf(z), (0, 1)),
        (lambda z: 100 * norm.cdf(z), (0, 100)),
        (lambda z: np.clip(3 + 1.5 * z, 1, 5), (1, 5)),
        (lambda z: 50 + 5 * z, (0, None)),  # under 100 by chance
        (lambda z: z, (None, None)),
    ],
)
def test_ranges_stay_within_what_the_target_can_be(tmp_path, target, limits):
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    path, _ = saved(tmp_path, Ridge(), x[:, None], target(x + 0.5 * noise))
    assert open_trained(path).ranges.limits == limits
    found = baho.predict(path, np.linspace(-30, 30, 61)[:, None], interval=0.95)
    assert (found["lower"] < found["upper"]).all()
    for limit, end, side in zip(limits, (found["lower"].min(), found["upper"].max()), (-1, 1), strict=True):
        assert end == limit if limit is not None else side * (end - target(x).mean()) > 10


def test_with_groups_ranges_hold_on_new_groups(tmp_path):
    def patients(count, seed):
        """A tree learns each known patient's own level from their height, which tells nothing of a new one."""
        rng = np.random.default_rng(seed)
        height, level = np.repeat(rng.normal(size=(2, count)), 5, axis=1)
        columns = {"height": height, "dose": rng.normal(size=5 * count), "patient": np.arange(5 * count) // 5}
        return pd.DataFrame(columns).assign(y=level + 0.1 * rng.normal(size=5 * count))

    path, _ = saved(tmp_path, DecisionTreeRegressor(), patients(300, 0), "y", {"max_depth": [None]}, groups="patient")
    new = patients(2_000, 1)
    assert 0.85 < covered(baho.predict(path, new, interval=0.9), new["y"]).mean() < 0.95
    with pytest.raises(baho.InputError, match=r"1,200 validation rows, which count as 240 .* allow 0.9958 at most"):
        baho.predict(path, new, interval=0.997)


def test_with_time_ranges_come_from_later_rows_and_lean_to_no_side(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"day": np.arange(800), "x": rng.normal(size=800)})
    rows["y"] = rows["x"] + rows["day"] / 100 + 0.1 * rng.normal(size=800)
    model = make_pipeline(make_column_transformer(("passthrough", ["x"])), Ridge())
    path, _ = saved(tmp_path, model, rows, "y", time="day")
    found = baho.predict(path, rows.tail(1), interval=0.9).iloc[0]
    assert found["upper"] - found["prediction"] == pytest.approx(found["prediction"] - found["lower"], rel=0.02)
    assert len(open_trained(path).ranges.scores) == 320  # the later half of the development rows


def test_ranges_hold_for_the_rows_by_their_weights(tmp_path):
    rng = np.random.default_rng(0)
    x, is_heavy = rng.normal(size=2_000), rng.random(2_000) < 0.3
    y, weights = x + rng.normal(size=2_000) * np.where(is_heavy, 5, 1), np.where(is_heavy, 10, 1)
    path, _ = saved(tmp_path, Ridge(), x[:, None], y, weights=weights)
    hits = covered(baho.predict(path, x[:, None], interval=0.9), y)
    assert np.average(hits, weights=weights) == pytest.approx(0.9, abs=0.025)


def test_a_column_that_the_model_does_not_read_sways_no_range(tmp_path):
    rows = homes(600, 0)
    path, _ = saved(tmp_path, make_pipeline(make_column_transformer(("passthrough", ["size"])), Ridge()), rows, "price")
    ranges = [baho.predict(path, rows.assign(place=place), interval=0.9) for place in ("town", "country")]
    pd.testing.assert_frame_equal(*ranges)


def test_no_test_row_sways_the_ranges(tmp_path):
    rows, ranges = homes(500, 0).drop(columns="place"), []
    split = np.where(np.arange(500) < 400, "train", "test")
    for shift in (0, -1_000):
        path, report = saved(tmp_path, Ridge(), rows[["size"]], rows["price"] + shift * (split == "test"), split=split)
        ranges.append(open_trained(path).ranges)
    assert ranges[0] == ranges[1]
    assert report.ranges.coverage.value == 0


@pytest.mark.parametrize(("groups", "size", "shared"), [(19, 1, 0), (200, 1, 0), (20, 20, 0.1), (20, 20, 0.9)])
def test_few_errors_cover_one_of_a_new_group_as_often_as_promised(groups, size, shared):
    rng, units, ends = np.random.default_rng(0), np.repeat(np.arange(groups), size), []
    for _ in range(300):
        errors = rng.normal(0, shared**0.5, groups)[units] + rng.normal(0, (1 - shared) ** 0.5, len(units))
        ends.append(from_scores(errors, np.ones(len(units)), units).bounds(np.zeros(1), None, 0.9)[0])
    assert np.diff(norm.cdf(ends)).mean() == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize(
    ("errors", "ends"),
    [
        ([-9, *[0] * 99], [0, 0]),
        (range(1, 101), [0, 51]),
        (range(-100, 0), [-51, 0]),
        (range(-50, 50), [-25.75, 24.75]),
    ],
)
def test_a_range_holds_its_prediction_and_no_more_errors_than_it_must(errors, ends):
    ranges = from_scores(np.array(errors, dtype=float), np.ones(100), np.arange(100))
    assert ranges.bounds(np.zeros(1), None, 0.5)[0] == pytest.approx(ends)


def test_too_few_rows_for_the_level_are_refused(tmp_path):
    rows = homes(20, 0).drop(columns="place")
    path, report = saved(tmp_path, Ridge(), rows, "price")
    assert report.ranges.coverage.value is None
    with pytest.raises(baho.InputError, match=r"16 validation rows are too few for a level of 0\.9, and allow 0\.88"):
        baho.predict(path, rows, interval=0.9)
    assert len(baho.predict(path, rows, interval=0.88)) == 20


@pytest.mark.parametrize("level", [0, 1, 90, True, "0.9", np.nan])
def test_a_level_that_is_no_share_is_refused(level):
    with pytest.raises(baho.InputError, match=r"between 0 and 1, such as 0\.9"):
        baho.predict("model.skops", homes(5, 0), interval=level)


@pytest.mark.parametrize("name", ["version1/model", "version2/regressor", "version3/classifier"])
def test_a_file_without_held_out_errors_says_how_to_get_them(name):
    with pytest.raises(baho.InputError, match=r"without its held-out errors.*Save it again"):
        baho.predict(FIXTURES / f"{name}.skops", FIXTURES / "version2" / "rows.csv", interval=0.9)


def test_damaged_ranges_are_named(priced, tmp_path):
    with zipfile.ZipFile(priced[0]) as whole, zipfile.ZipFile(tmp_path / "m.skops", "w") as damaged:
        for name in whole.namelist():
            damaged.writestr(
                name, '{"scores": [], "units": 1, "effective_rows": 1}' if name == "ranges.json" else whole.read(name)
            )
    with pytest.raises(baho.InputError, match=r"ranges\.json is damaged"):
        baho.predict(tmp_path / "m.skops", homes(5, 0))


def test_a_file_gets_the_same_ranges_in_pieces(priced, tmp_path, monkeypatch):
    new = homes(50, 1).assign(lower=range(50))
    new.to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr("baho.api.predict._PIECE_ROWS", 7)
    from_file = baho.predict(priced[0], tmp_path / "new.csv", interval=0.9)
    pd.testing.assert_frame_equal(from_file, baho.predict(priced[0], new, interval=0.9))
    with pytest.raises(baho.InputError, match="also the name of a column of the output"):
        baho.predict(priced[0], new, interval=0.9, key="lower")


@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_an_infinite_value_that_the_model_cannot_take_is_named(priced, value):
    with pytest.raises(baho.InputError, match=f'Column "size" holds {value}, which the model cannot take'):
        baho.predict(priced[0], homes(3, 0).assign(size=[1, value, 2]))


# Classes


@pytest.mark.parametrize(
    ("model", "grid", "labels"),
    [
        (LogisticRegression(), {"C": [1]}, ["no", "yes"]),
        (RidgeClassifier(), {"alpha": [1]}, ["spam", "ham"]),  # it has decision values alone
        (RidgeClassifier(), {"alpha": [1]}, [30, 10, 20]),
        (XGBClassifier(n_estimators=5), {"max_depth": [2]}, [3, 1, 2, 7]),  # it is fitted on codes
    ],
)
def test_sets_hold_the_truth_as_often_as_promised(tmp_path, model, grid, labels):
    path, report = saved(tmp_path, model, pets(1_500, 0, np.array(labels)), "kind", grid)
    new = pets(5_000, 1, np.array(labels))
    found = baho.predict(path, new, interval=0.9)
    assert covered(found, new["kind"]).mean() == pytest.approx(0.9, abs=0.03)
    assert covered(found, found["prediction"]).all()
    assert found["labels"].map(len).mean() == pytest.approx(report.ranges.width.value, abs=0.15)


@pytest.mark.parametrize("is_vote", [False, True])
def test_a_model_that_is_always_sure_gets_sets_that_hold_and_leave_classes_out(tmp_path, is_vote):
    model = VotingClassifier([("tree", DecisionTreeClassifier())]) if is_vote else DecisionTreeClassifier()
    path, _ = saved(tmp_path, model, pets(800, 0), "kind", {"max_depth": [None]})
    new = pets(2_000, 1)
    found = baho.predict(path, new, interval=0.65)
    assert covered(found, new["kind"]).mean() > 0.63
    assert found["labels"].map(len).mean() < 3


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_score_reads_back_the_sets_that_predict_wrote(sorted_pets, tmp_path, suffix):
    new, out = pets(400, 1), tmp_path / f"out.{suffix}"
    new.to_parquet(tmp_path / "new.parquet")
    assert (
        run("predict", sorted_pets[0], tmp_path / "new.parquet", "--interval", 0.9, "--key", "kind", "--out", out) == 0
    )
    found = baho.predict(sorted_pets[0], new, interval=0.9)
    if suffix == "csv":
        assert pd.read_csv(out)["labels"].map(json.loads).tolist() == found["labels"].tolist()
    judged = ["--truth", "kind", "--pred", "prediction", "--interval", 0.9, "--json", tmp_path / "r.json"]
    assert run("score", out, *judged) == 0
    scores = baho.load(tmp_path / "r.json").ranges
    assert scores.coverage.value == pytest.approx(covered(found, new["kind"]).mean())
    assert scores.width.value == pytest.approx(found["labels"].map(len).mean())


# Judging


def test_the_report_gives_coverage_and_width_on_the_test_rows(priced):
    report = priced[1]
    assert report.ranges.coverage.low < report.ranges.level == 0.9 < report.ranges.coverage.high
    assert report.ranges.width.low < 2 * 1.645 * 6 < report.ranges.width.high
    assert report.test_metrics["coverage"] == report.ranges.coverage


def test_improve_saves_ranges_too(tmp_path):
    report, _ = baho.improve("linear", homes(400, 0), "price", remedies=(), save=tmp_path / "m.skops", n_jobs=1)
    new = homes(3_000, 1)
    assert 0.85 < covered(baho.predict(tmp_path / "m.skops", new, interval=0.9), new["price"]).mean() < 0.95
    assert report.ranges.coverage.high > 0.9


@pytest.mark.parametrize(
    "labels",
    [
        [["a"], ["a", "z"], [], ["b", "a"]],
        [{"a"}, ("A", "z"), np.array([]), np.array(["b", "a"])],
        ['["a"]', "['a', 'z']", "[]", '["b","a","a"]'],
    ],
)
def test_sets_are_read_in_each_form(labels):
    metrics = baho.score(["a", "a", "b", "b"], ["a", "a", "a", "b"], labels=labels).metrics
    assert (metrics["coverage"].value, metrics["set_size"].value) == (0.75, 1.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": ["['a' 'b']", "['a']"]}, "list of labels in each row"),
        ({"labels": [["a"], None]}, "row 1"),
        ({"labels": [[0], [1]]}, "share no label"),
        ({"labels": [["a"]]}, "number of rows"),
        ({"labels": "labels"}, "for each row"),
        ({"interval": 0.9}, "Pass them too"),
    ],
)
def test_sets_that_cannot_be_read_are_refused(options, message):
    with pytest.raises(baho.InputError, match=message):
        baho.score(["a", "b"], ["a", "b"], **options)


@pytest.mark.filterwarnings("error")
def test_an_infinite_end_is_valid(tmp_path):
    rows = pd.DataFrame({"y": [1.5, 2, 3, 4], "lower": [-np.inf, 3, -np.inf, 0], "upper": [2, np.inf, np.inf, 9]})
    rows.to_csv(tmp_path / "p.csv", index=False)
    assert run("score", tmp_path / "p.csv", "--truth", "y", "--interval", 0.9, "--json", tmp_path / "r.json") == 0
    scores = baho.load(tmp_path / "r.json").ranges
    assert (scores.coverage.value, scores.width.value) == (0.75, None)
    with pytest.raises(baho.InputError, match=r"lower is inf .* in row 0"):
        baho.score([1.5], lower=[np.inf], upper=[np.inf])


def test_the_command_finds_ranges_in_any_letter_case_and_names_an_end_that_it_cannot_read(tmp_path, capsys):
    for cell, code in (("0.5", 0), ("about 1", 2)):
        rows = pd.DataFrame({"y": np.arange(20) + 0.5, "Lower": [cell, *range(19)], "UPPER": 30})
        rows.to_csv(tmp_path / "p.csv", index=False)
        assert run("score", tmp_path / "p.csv", "--truth", "y", "--interval", 0.9) == code
    assert '"Lower"' in capsys.readouterr().err


def test_a_promise_that_holds_overall_and_breaks_in_a_segment_is_a_warning():
    rows = homes(2_000, 0)
    pred = 100 + 20 * rows["size"]
    reach = (rows["price"] - pred).abs().quantile(0.9)
    ends = {"lower": pred - reach, "upper": pred + reach, "by": rows[["place"]]}
    report = baho.score(rows["price"], pred, interval=0.9, **ends)
    (finding,) = (each for each in report.findings if each.code == "low_coverage")
    assert finding.serious and finding.message.startswith(
        'Where "place" is country, the ranges have a coverage of 0.80'
    )
    assert [each.coverage.value for each in report.segments] == pytest.approx([0.8, 1], abs=0.01)
    stricter = baho.score(rows["price"], pred, interval=0.95, **ends).findings
    assert [each.columns for each in stricter if each.code == "low_coverage"] == [(), ("place",)]


@pytest.mark.parametrize("group_rows", [1, 5])
def test_ranges_that_keep_their_promise_are_seldom_flagged(group_rows):
    rng, rows, flagged = np.random.default_rng(0), 600, 0
    for _ in range(200):
        truth = np.repeat(rng.random(rows // group_rows), group_rows)
        groups = np.arange(rows) // group_rows if group_rows > 1 else None
        p = Predictions("regression", truth, truth, groups=groups, bounds=np.tile([0, 0.9], (rows, 1)))
        pieces = [Piece("shop", str(start), [p.take(slice(start, start + 60))]) for start in range(0, rows, 60)]
        flagged += bool(check_coverage(p, pieces, 0.9, ()).findings)
    assert flagged <= 0.05 * 200


def test_an_audit_holds_the_saved_ranges_to_their_level(priced):
    new = homes(1_000, 1)
    sound = baho.audit(priced[0], new, "price", interval=0.8, by="place")
    hits = covered(baho.predict(priced[0], new, interval=0.8), new["price"])
    assert (sound.ranges.level, sound.ranges.coverage.value) == (0.8, pytest.approx(hits.mean()))
    assert [each.status for each in sound.checks if each.code == "low_coverage"] == ["passed"]
    new["price"] += 4 * (new["place"] == "town")
    findings = baho.audit(priced[0], new, "price", interval=0.8, by="place").findings
    assert [each.message[:21] for each in findings if each.code == "low_coverage"] == [
        "The ranges have a cov",
        'Where "place" is town',
    ]


def test_an_audit_judges_the_sets_that_predict_gives_and_a_new_class_is_a_miss(sorted_pets):
    new = pets(300, 1)
    new.loc[:29, "kind"] = "fox"
    found = baho.predict(sorted_pets[0], new, interval=0.999)
    scores = baho.audit(sorted_pets[0], new, "kind", interval=0.999).ranges
    assert scores.coverage.value == pytest.approx(covered(found, new["kind"]).mean()) and scores.coverage.value <= 0.9
    assert scores.width.value == pytest.approx(found["labels"].map(len).mean())


def test_an_audit_says_when_it_cannot_judge_ranges(priced):
    old, new = homes(200, 0), homes(100, 1)
    unlabelled = baho.audit(priced[0], new.drop(columns="price"), train=(old, "price"), interval=0.9, n_jobs=1)
    assert unlabelled.ranges is None and any("ranges were not judged" in note for note in unlabelled.notes)
    with pytest.raises(baho.InputError, match="without its held-out errors"):
        baho.audit(Ridge().fit(old[["size"]], old["price"]), new, "price", interval=0.9)


def test_every_view_shows_the_ranges(priced, sorted_pets):
    for report, size in ((priced[1], "mean width"), (sorted_pets[1], "mean set size")):
        for text in (repr(report), report.to_markdown(), re.sub("</?span.*?>", "", report.to_html())):
            assert f"overage {full(report.ranges.coverage)} on the test rows" in text
            assert size in text and full(report.ranges.width) in text


def test_a_gate_reads_the_worst_segments_coverage(tmp_path, capsys):
    rows = pd.DataFrame({"y": np.arange(200.0), "lower": 0, "upper": 179, "shop": np.repeat(["north", "south"], 100)})
    rows.to_csv(tmp_path / "p.csv", index=False)
    judged = ["score", tmp_path / "p.csv", "--truth", "y", "--interval", 0.9, "--by", "shop", "--metric", "mae"]
    assert run(*judged, "--require", "coverage>=0.85") == 0
    assert run(*judged, "--require", "worst.coverage>=0.85") == 1
    assert "Coverage" in capsys.readouterr().out
