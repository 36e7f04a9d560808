import dataclasses
from math import inf

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import baho
from baho.advice.forecasting.extrapolation import extend
from baho.advice.outcomes import more_data
from baho.api.forecast import forecast_report
from baho.metrics.registry import METRICS
from baho.report.conclusions import LearningPoint
from baho.report.estimates import Estimate

ROWS = 100 * 2 ** np.arange(6)
LATER = [3200 * growth for growth in (1, 2, 4, 16, 64, 1000, 10**6)]


def accuracy(rows):
    return 0.9 - 1.5 / np.sqrt(rows)


def ends(points):
    return np.array([(point.score.low, point.score.value, point.score.high) for point in points])


def one(validation, train=None, rows=ROWS, at=12_800, metric="accuracy"):
    (point,) = baho.forecast(rows, validation, train, at=at, metric=metric)
    return point.score


def goal(score, validation, metric="accuracy"):
    return forecast_report(ROWS, validation, metric=metric, goal=score).goal


def curve(validation, train, margin=0.0):
    return [
        LearningPoint(int(rows), Estimate(seen), Estimate(score, score - margin, score + margin))
        for rows, score, seen in zip(ROWS, validation, train, strict=True)
    ]


@pytest.mark.parametrize("points", [3, 6])
@pytest.mark.parametrize("train", [None, 0.9 + 1 / np.sqrt(ROWS)])
def test_a_power_law_is_followed(points, train):
    rows, truth = ROWS[-points:], accuracy(12_800)
    score = one(accuracy(rows), None if train is None else train[-points:], rows)
    assert abs(score.value - truth) < 0.3 * (truth - accuracy(3200))
    assert score.low < truth < score.high
    assert score.warning is None


def test_a_flat_curve_stays_flat_but_not_for_certain():
    score = one([0.7] * 6)
    assert score.value == pytest.approx(0.7, abs=1e-3)
    assert score.low < 0.7 < score.high


def test_a_perfect_curve_keeps_an_interval():
    score = one([1.0] * 6)
    assert score.low < score.value == pytest.approx(1.0)


def test_a_closing_gap_ends_the_gains_sooner_than_a_wide_one():
    loss = 1 + 5 / np.sqrt(ROWS)
    closing, wide = one(loss, 2.15 - loss, metric="mse"), one(loss, 0 * loss, metric="mse")
    assert closing.value > wide.value


def test_a_stiff_penalty_keeps_speeding_up():
    def loss(rows):
        return 0.4 + 0.6 * (5e4 / (rows + 5e4)) ** 2

    score = one(loss(ROWS), loss(ROWS), metric="mse")
    assert loss(3200) - score.value > 3 * (loss(1600) - loss(3200))
    assert score.low < loss(12_800) < score.high


def test_a_fit_that_blew_up_on_few_rows_does_not_decide():
    assert 0.9 < one([1e20, 1e9, 4, 2, 1.5, 1.3], metric="mse").value < 1.3


@pytest.mark.parametrize("metric", ["mae", "mse", "rmse", "log_loss", "mape"])
@pytest.mark.parametrize("unit", [1e-12, 1e-3, 1e9])
def test_units_do_not_matter(metric, unit):
    loss, train = np.array([9, 7, 6.2, 5.1, 4.9, 4.4]), np.array([0, 1, 2, 2.5, 3, 3.1])
    plain, scaled = (ends(baho.forecast(ROWS, loss * k, train * k, at=LATER, metric=metric)) for k in (1, unit))
    np.testing.assert_allclose(scaled / unit, plain, rtol=1e-6, atol=1e-9)


def test_direction_does_not_matter():
    up = ends(baho.forecast(ROWS, accuracy(ROWS), at=LATER, metric="accuracy"))
    down = ends(baho.forecast(ROWS, 1 - accuracy(ROWS), at=LATER, metric="error_rate"))
    np.testing.assert_allclose(up, 1 - down[:, ::-1])


def test_order_does_not_matter_and_repeats_are_averaged():
    scores = accuracy(ROWS)
    twice = one([*scores[::-1] + 0.01, *scores - 0.01], rows=[*ROWS[::-1], *ROWS])
    assert twice.value == pytest.approx(one(scores).value)


def test_a_dense_noisy_curve_is_averaged():
    rows = np.arange(100, 3201)
    scores = accuracy(rows) + np.random.default_rng(0).normal(0, 0.01, len(rows))
    assert one(scores, rows=rows).value == pytest.approx(accuracy(12_800), abs=0.005)


@given(
    name=st.sampled_from(sorted(METRICS)),
    points=st.dictionaries(st.integers(1, 10**9), st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=3, max_size=50),
    with_train=st.booleans(),
)
@pytest.mark.filterwarnings("error")
def test_any_curve_gives_ordered_intervals_in_range(name, points, with_train):
    metric, (validation, train) = METRICS[name], np.array(list(points.values())).T
    at = [max(points) * growth for growth in (1, 3, 100, 10**6)]
    found = ends(baho.forecast(list(points), validation, train if with_train else None, at=at, metric=name))
    assert np.isfinite(found).all()
    assert (np.diff(found, axis=1) >= 0).all()
    assert metric.low <= found.min() <= found.max() <= metric.high
    assert (np.diff(found[:, 2] - found[:, 0]) >= -1e-9).all()


def test_intervals_cover_noisy_power_laws():
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        floor, start, power = random.uniform([0.02, 0.05, 0.2], [0.3, 0.4, 0.8])
        errors = floor + start * (np.array([*ROWS, 12_800]) / 100) ** -power
        score = one(errors[:-1] * random.lognormal(0, 0.03, 6), metric="error_rate")
        covered.append(score.low <= errors[-1] <= score.high)
    assert np.mean(covered) >= 0.93


@pytest.mark.parametrize(
    ("rows", "scores", "at", "words"),
    [
        (ROWS, [0.6, 0.8, 0.55, 0.85, 0.6, 0.82], 6400, "erratic"),
        (ROWS[:3], [0.6, 0.9, 0.55], 6400, "erratic"),
        (ROWS, [0.8, 0.79, 0.77, 0.74, 0.71, 0.68], 6400, "gets worse"),
        ([1000, 1100, 1200], [0.7, 0.71, 0.72], 6400, "less than one doubling"),
        (ROWS, accuracy(ROWS), 10**7, "not been checked"),
    ],
)
def test_a_doubtful_forecast_says_why(rows, scores, at, words):
    assert words in one(scores, rows=rows, at=at).warning


@pytest.mark.parametrize(
    ("metric", "scores", "wanted"), [("accuracy", accuracy(ROWS), 0.876), ("rmse", 50 / np.sqrt(ROWS), 0.8)]
)
def test_a_goal_agrees_with_the_forecast_and_its_interval(metric, scores, wanted):
    found = goal(wanted, scores, metric)
    assert 3200 < found.fewest_rows < found.rows < found.most_rows
    at = [found.fewest_rows, found.rows, found.most_rows]
    best_first = ends(baho.forecast(ROWS, scores, at=at, metric=metric))[:, :: -METRICS[metric].sign]
    np.testing.assert_allclose(best_first.diagonal(), wanted, rtol=1e-3)


def test_a_goal_out_of_reach():
    found = goal(0.995, accuracy(ROWS))
    assert (found.fewest_rows, found.rows, found.most_rows) == (None, None, None)
    assert "will not reach 0.995" in found.message


def test_a_goal_that_only_luck_would_reach():
    found = goal(0.93, accuracy(ROWS))
    assert found.rows is None
    assert found.fewest_rows > 3200
    assert "unlikely" in found.message


def test_a_goal_already_met():
    found = goal(0.8, accuracy(ROWS))
    assert found.rows == 400
    assert found.message == "The curve already reaches 0.8, from 400 training rows on."


def test_the_levels_uncertainty_widens_the_score_but_not_the_gain():
    sure, unsure = (extend(curve(accuracy(ROWS), accuracy(ROWS), margin), METRICS["accuracy"]) for margin in (0, 0.05))
    widths = [
        [each.high - each.low for each in (ahead.at(6400).score, ahead.gain(3200, 6400))] for ahead in (sure, unsure)
    ]
    assert widths[1][0] > 0.09 > 3 * widths[0][0]
    assert widths[1][1] == pytest.approx(widths[0][1], rel=0.1)


@pytest.mark.parametrize(("metric", "scores"), [("accuracy", accuracy(ROWS)), ("mse", 50 / np.sqrt(ROWS))])
def test_a_gain_is_the_difference_of_two_forecasts(metric, scores):
    ahead = extend(curve(scores, scores), METRICS[metric])
    gain = ahead.gain(4000, 16_000)
    assert gain.value == pytest.approx(abs(ahead.at(16_000).score.value - ahead.at(4000).score.value))
    assert gain.low < gain.value < gain.high
    assert ahead.gain(16_000, 4000).low == -gain.high


def test_more_rows_clearly_help_a_steep_curve_but_not_a_flat_one():
    steep, flat = (
        extend(curve(loss, [0.0] * 6, margin=0.05), METRICS["mse"]).gain(5000, 20_000)
        for loss in (10 * ROWS**-0.3, [1.0] * 6)
    )
    assert flat.low < 0 < steep.low


@pytest.mark.parametrize("shift", [-5, 0, 100])
def test_a_scorer_without_bounds_is_extended(shift):
    scorer = dataclasses.replace(METRICS["accuracy"], low=-inf, high=inf)
    ahead = extend(curve(accuracy(ROWS) + shift, [0.92 + shift] * 6), scorer, baseline=0.5 + shift)
    assert ahead.at(12_800).score.value == pytest.approx(accuracy(12_800) + shift, abs=0.005)


def test_too_few_defined_points_give_no_forecast():
    points = curve(accuracy(ROWS), accuracy(ROWS))
    points[:4] = [msgspec.structs.replace(point, validation=Estimate(reason="no positives")) for point in points[:4]]
    ahead = extend(points, METRICS["f1"])
    assert ahead.at(6400).score.value is ahead.gain(3200, 6400).value is ahead.goal(0.9).rows is None
    assert "3 or more sizes" in ahead.at(6400).score.reason


def test_the_report_survives_saving(tmp_path):
    report = forecast_report(pd.Series(ROWS), pd.Series(accuracy(ROWS)), metric="accuracy", goal=0.88)
    assert [point.rows for point in report.forecast] == [6400, 12_800, 32_000]
    report.save(tmp_path / "report.json")
    assert baho.load(tmp_path / "report.json") == report


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rows": [100, 100, 200]}, "3 or more different sizes"),
        ({"rows": [0.1, 0.5, 1.0]}, "share of the rows"),
        ({"rows": [0, 10, 20]}, "counts of training rows"),
        ({"validation": [0.7, 0.8]}, "rows has 3, validation has 2"),
        ({"validation": [0.7, np.nan, 0.8]}, "no value in row 1"),
        ({"validation": [70, 75, 80]}, "percentages"),
        ({"validation": [-3, -2, -1], "metric": "neg_mean_squared_error"}, "change their sign"),
        ({"train": [1, "high", 1]}, "train must hold numbers"),
        ({"at": 4}, "a count, not a factor"),
        ({"at": []}, "at is empty"),
        ({"at": [inf]}, "at is inf"),
        ({"metric": "acuracy"}, 'Did you mean "accuracy"'),
    ],
)
def test_bad_input_is_refused(change, words):
    good = {"rows": [100, 200, 400], "validation": [0.7, 0.75, 0.8], "at": [800], "metric": "accuracy"}
    with pytest.raises(baho.InputError, match=words):
        baho.forecast(**good | change)


@pytest.mark.parametrize(("warning", "outcome"), [(None, "helps"), ("The curve is too erratic.", "unclear")])
def test_more_data_helps_only_on_a_forecast_that_can_be_trusted(warning, outcome):
    advice = more_data(
        baho.Estimate(0.05, 0.02, 0.08, warning=warning),
        baho.Estimate(0.8),
        METRICS["accuracy"],
        4,
        0.01,
        has_signal=True,
    )
    assert (advice.outcome, advice.reason) == (outcome, warning)
