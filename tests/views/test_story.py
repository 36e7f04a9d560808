"""Each view tells one story: it says what to do, names its figures, and does not contradict itself."""

import re
from html import unescape

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from msgspec.structs import replace

import baho
from baho.api.forecast import forecast_report
from baho.checks.repair import flag
from baho.report import conclusions as d
from baho.report.estimates import Estimate, Scores
from baho.report.findings import Answer, CheckResult, Finding, Question
from baho.report.inspection import Importance, Profile, Segment
from baho.views import changes, keywords, next_steps, page, words


def about(value, margin=0.02):
    return Estimate(value, value - margin, value + margin)


@pytest.fixture(autouse=True)
def undrawn_charts(monkeypatch):
    """These tests read words, and drawing takes most of a page's time."""
    monkeypatch.setattr(page, "_svg", lambda chart, prefix: "")


def text_of(html):
    html = re.sub(r'<span class="whole">(.*?)</span>', r"\1", html)
    return " ".join(unescape(re.sub(r"<script.*?</script>|<[^>]+>", " ", html, flags=re.S)).split())


def views(report):
    """The terminal, Markdown and the page, each as one line of plain text."""
    markdown = report.to_markdown().replace("\\", "").replace("**", "")
    return [*(" ".join(view.split()) for view in (str(report), markdown)), text_of(report.to_html().split("<main>")[1])]


def says(report, *phrases):
    """Whether every view has these phrases, in this order."""
    return all(re.search(".*".join(map(re.escape, phrases)), view) for view in views(report))


def big_number(report):
    label, figure = re.search(r'([^>]*)</h2>\s*<p class="big"><span>([^<]*)', report.to_html()).groups()
    return unescape(label), figure


def test_every_verb_says_what_to_do(any_report):
    step = next_steps.instruction(any_report)
    assert step.endswith(".") and all(step in view for view in views(any_report)[1:])


def test_a_goal_leads_a_forecast_and_no_figure_is_rounded_up_to_it():
    sizes, scores = [500, 1000, 2000, 4000, 8000], [0.842, 0.868, 0.886, 0.899, 0.907]
    report = forecast_report(sizes, scores, metric="accuracy", at=[32_000], goal=0.92)
    assert 0.915 < report.forecast[0].score.value < 0.92
    assert says(report, "Reaching 0.92 should take", "With 32,000 rows, accuracy should be 0.919")
    assert not any(re.search(r"0\.92\b(?! should take)", view) for view in views(report))


def test_a_training_logs_goal_agrees_with_its_forecast():
    log = {"val_loss": 1.25 / np.arange(1, 41) ** 0.35}
    doubled = baho.curves(log).training.forecast[1]
    assert baho.curves(log, goal=doubled.score.value + 1e-9).goal.steps == doubled.step
    report = baho.curves(log, goal=round(doubled.score.value - 0.0005, 3))
    assert not says(report, f"should reach {report.goal.score:.3f} (") and says(report, "Goal", "Next", "Train on")


@pytest.mark.parametrize(
    ("outcome", "gain", "leader", "figure", "step"),
    [
        ("helps", 0.1, "forest", "0.76", 'Use "forest"'),
        ("hurts", -0.1, "tree", "0.66", 'Keep "tree"'),
        ("unclear", 0.01, "tree", "0.66", "Take whichever is simpler"),
    ],
)
def test_a_comparison_leads_with_its_winner_by_name(make_reports, outcome, gain, leader, figure, step):
    rival = d.Comparison("forest", about(gain), outcome, about(0.66 + gain))
    report = replace(make_reports()["compare"], comparison=(rival,), findings=())
    assert big_number(report) == (f'Balanced accuracy of "{leader}"', figure)
    assert says(report, step) and all('(0.64–0.68) of "tree"' in view for view in views(report)[:2])
    assert report.to_metrics()["score"] == pytest.approx(float(figure))


def test_improve_leads_with_the_test_score_and_what_changed(make_reports):
    report = make_reports()["improve"]
    assert big_number(report) == ("Balanced accuracy on the test rows", "0.65")
    changed = "What changed: another model (boosting)"
    assert says(replace(report, findings=()), "0.55 → 0.65", changed, "quote its test score")
    assert all(view.count("nother model: boosting") == 1 for view in views(report))  # as a step, and not left to try


def test_a_step_whose_gain_is_not_the_difference_of_its_scores_says_so(make_reports):
    report = make_reports()["improve"]
    step = d.Step(replace(report.advice[0], gain=about(0.09)), about(0.66))
    corrected = replace(report, improvement=replace(report.improvement, steps=(step,)))
    assert says(corrected, "0.56 → 0.66", "+0.09", "corrected for selection bias")
    assert not any("need not be the difference" in view for view in views(report))


def test_select_shows_one_model_a_card_and_labels_its_corrected_score(make_reports):
    report = make_reports()["select"]
    card = text_of(re.search(r'id="model">.*?</pre>', report.to_html(), re.S)[0])
    assert words.settings(report.selection.best) in card and words.settings(report.selection.simplest) not in card
    assert big_number(report) == ("Balanced accuracy on the test rows", "0.65")
    assert says(report, "as measured", "corrected for that, its validation balanced accuracy is 0.66", "The simplest")


def test_answering_a_question_is_the_first_step(make_diagnosis, make_reports):
    report = make_diagnosis()
    answers = Answer(about(0.98), "--trust late"), Answer(about(0.66), "--drop late", is_assumed=True)
    report = replace(
        report,
        findings=(Finding("no_better_than_baseline", "It is useless.", serious=True),),
        questions=(Question("leak", 'Is "late" known when you predict?', "", ("late",), *answers),),
        scores=replace(report.scores, validation=about(0.98), trusted=about(0.66)),
        verdict=d.Verdict("suspect", "It holds only if so.", after_repair=d.Verdict("good_fit", "It is the best.")),
        advice=report.advice[3:],
    )
    assert says(report, "Suspect", "Answer the question below", "--drop late", "If no", "Good fit", "useless")
    assert not any("Try first" in view or "No change that was tried helps" in view for view in views(report))
    assert big_number(report) == ("Balanced accuracy in validation, if the answer is no", "0.66")
    assert says(replace(report, questions=report.questions * 2), "The score beside each yes assumes no to the others.")
    assert not any("are spent" in view for view in views(report))
    tested = replace(report, scores=replace(report.scores, test=about(0.65)))
    assert says(tested, "run again with that answer's flag. The test rows are spent")
    improved = replace(tested, verb="improve", improvement=make_reports()["improve"].improvement)
    assert says(improved, "holds only if so. Both scores are from before the changes.", "test rows are spent")


def test_remedies_that_lacked_time_are_not_said_to_have_failed(make_diagnosis):
    report = make_diagnosis()
    report = replace(report, findings=(), advice=(report.advice[3], d.not_tried("other_model", d.OUT_OF_TIME)))
    assert says(report, "Run again with a larger budget: there was no time for 1 change.")
    assert not any("add new columns" in view for view in views(report))


def test_advice_from_another_score_says_why(make_diagnosis):
    report = make_diagnosis()
    rival, more_data = replace(report.advice[0], before=0.66, after=0.74), report.advice[2]
    report = replace(report, advice=(rival, replace(more_data, before=0.69, after=0.7)))
    screen, *others = views(report)
    assert "(corrected change, 90% interval)" in screen
    assert all("the best score as measured is 0.76" in view for view in others)
    assert not any("0.69 →" in view for view in views(report))


def test_tables_name_their_threshold_and_their_guess():
    truth = np.arange(200) % 4 == 0
    report = baho.score(truth, proba=np.random.default_rng(0).beta(2 + 2 * truth, 4))
    assert report.baseline_metrics["recall"].value == report.baseline_metrics["specificity"].value == 1
    assert says(report, "Figures of labels are at a threshold of 0.5. Each metric has its own best constant guess.")
    assert says(report, "(best balanced accuracy)")


def test_every_column_of_a_group_can_be_read(make_diagnosis):
    few, many = ("length", "diameter", "height"), tuple(f"pixel{number}" for number in range(714))
    report = replace(make_diagnosis(), importance=(Importance(few, about(0.2)), Importance(many, about(0.1))))
    assert says(report, "length, diameter and height", "pixel0, pixel1")
    assert "pixel6 and 707 more" in views(report)[0] and "pixel712 and pixel713" in views(report)[2]
    assert "missing values are counted without the 1,409 test rows" in views(report)[2]


def test_a_band_is_shown_whole(make_diagnosis):
    bands = ("1,204,365 to 1,215,214", "1,215,214 to 2,000,000")
    segments = tuple(Segment("yearly_household_income_before_tax", band, 100, about(0.6), 0.3) for band in bands)
    profile = Profile("income", "share", True, bands, (100, 100), (0.2, 0.4), (about(0.2), about(0.4)))
    report = replace(make_diagnosis(classes=3), segments=segments, profiles=(profile,))
    assert says(report, f"yearly_household_income_before_tax = {bands[0]}")
    ticks = baho.plot(report, "profile:income", Figure().add_subplot()).get_xticklabels()
    assert tuple(tick.get_text() for tick in ticks) == bands


@pytest.mark.parametrize("width", range(8, 30))
def test_shortening_cuts_no_number(width):
    text = "income of 4,365.5 to 15,214 a year"
    assert set(re.findall(r"[\d,.]+", words.shortened(text, width))) <= {"4,365.5", "15,214"}
    assert len(words.shortened(text, width)) <= width


def test_segments_state_their_result(make_diagnosis):
    towns = [Segment("town", name, 100, about(score), 0.3) for name, score in (("Oslo", 0.7), ("Bergen", 0.6))]
    report = replace(make_diagnosis(classes=3), segments=tuple(towns))
    assert says(report, 'No segment of "town" is surely weak', "the worst is Bergen (0.60)", "best is Oslo (0.70)")
    report = replace(report, segments=(towns[0], replace(towns[1], is_weak=True)))
    assert says(report, 'Balanced accuracy is weak where "town" is Bergen (0.60), against 0.66 on all rows')


@settings(derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0.3, 0.95), st.floats(0.3, 0.95), st.sampled_from([1e-3, 1, 10, 1e5]), st.booleans())
def test_two_scores_and_their_change_add_up(before, after, unit, higher_is_better):
    before, after = before * unit, after * unit
    scores = Scores(about(before, unit / 50), Estimate())
    report = baho.Report(
        verb="score", task=None, metric="m", higher_is_better=higher_is_better, rows=9, scores=scores, run=None
    )
    gain = about(after - before if higher_is_better else before - after, unit / 50)
    shown = " ".join(changes.move(before, after, gain, report)).replace(",", "").replace("−", "-")
    start, _, end, change, *_ = shown.split()
    assert float(start) + float(change) == pytest.approx(float(end))
    assert float(change) == pytest.approx(after - before, abs=unit / 100)


def test_an_audits_parts_add_up_and_its_rows_are_named(make_reports):
    report = make_reports()["score"]
    causes = (d.Cause("broken_column", about(0.1)),)
    shift = d.Shift("broken_column", "It broke.", (), Estimate(), "", about(0.338), about(0.158), causes=causes)
    scores = Scores(about(0.662), about(0.5), about(1.0, 0), about(0.504))
    report = replace(report, verb="audit", scores=scores, shift=shift, findings=())
    assert big_number(report) == ("Balanced accuracy on the new rows", "0.50")
    assert says(report, "0.66 → 0.50, −0.16", "−0.10", "rest of the mismatch", "−0.06")


def test_a_best_bet_whose_interval_clears_zero_says_why_it_is_unproven(make_diagnosis):
    report = make_diagnosis()
    bet = replace(report.advice[0], outcome="unclear", is_best_bet=True, reason="it may be luck")
    card = re.search(r'id="top-advice">.*?</div>', replace(report, advice=(bet,)).to_html(), re.S)[0]
    assert bet.gain.low > 0 and "Unproven: it may be luck." in card
    assert "Unproven" not in report.to_html()


def test_a_comparison_says_whose_scores_its_notes_give(make_reports):
    report = replace(make_reports()["compare"], findings=(Finding("one_column", "It rests on one."),))
    assert says(report, 'notes below is that of "tree", the first model.', "It rests on one.")
    assert not any("notes below" in view for view in views(replace(report, findings=())))


def test_a_gain_over_a_further_model_makes_no_winner_in_a_report_that_holds_no_other(make_reports):
    others = (
        d.Comparison("knn", about(-0.2), "hurts", about(0.46)),
        d.Comparison("tree without x", about(-0.05), "hurts", about(0.61), against="tree", without=("x",)),
        d.Comparison("knn without x", about(0.1), "helps", about(0.56), against="knn", without=("x",)),
    )
    report = replace(make_reports()["compare"], comparison=others, findings=())
    assert big_number(report) == ('Balanced accuracy of "tree"', "0.66")
    assert says(report, '"tree" beats 2 others, of which "tree without x" is nearest', 'Keep "tree"')


def test_an_audit_with_labels_does_not_ask_for_them(make_diagnosis):
    report = make_diagnosis()
    shift = d.Shift("class_share", "They moved.", (), about(0.6), "Only labels can show it.", about(0.1), about(0.1))
    report = replace(report, verb="audit", scores=replace(report.scores, test=about(0.55)), shift=shift)
    assert all("Had there been no labels" in view and "Only labels" not in view for view in views(report)[1:])


def test_an_audit_that_can_expect_no_score_leads_with_the_one_that_it_has(make_reports):
    report, unknown = make_reports()["score"], Estimate(reason="they lie outside")
    shift = d.Shift("population", "They are others.", (), unknown, "", about(0.1), Estimate())
    report = replace(report, verb="audit", shift=shift, metrics={}, performance=None, threshold=None)
    assert big_number(report) == ("Balanced accuracy in validation, not on the new rows", "0.66")
    assert says(report, "in validation, not on the new rows", "cannot be estimated: they lie outside")
    assert not any("undefined" in view for view in views(report)) and "score" not in report.to_metrics()
    assert not any('27% "contract"' in view for view in views(report))  # the new rows' shares are unknown


def test_a_small_shortfall_draws_a_short_bar(make_diagnosis):
    report = replace(make_diagnosis(), shortfall=d.Shortfall(0.67, "boosting", 0.0, 0.01, None, None, ""))
    bar = re.search(r'class="shares".*?</div>', report.to_html())[0]
    assert re.findall(r"width:([\d.]+)%", bar) == ["0.0", "5.9"]  # of the 0.17 from a constant guess
    near = replace(report, shortfall=replace(report.shortfall, yardstick=0.676, variance=0.012))
    assert "The distance to boosting is 0.012" in text_of(near.to_html())  # since 0.66 and 0.68 are not 0.01 apart


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("Pass --drop x; or --trust, if so.", 'Pass drop="x"; or trust=, if so.'),
        (flag("--drop", "a b", "it's", 'say "no"', "é"), r"""drop=["a b", "it's", "say \"no\"", "é"]"""),
        ("Yes: --trust id. No: --group id.", 'Yes: trust="id". No: groups="id".'),
        ("--drop No.", 'drop="No."'),
        ("Pass --reference with a score, or --goal 0.9.", "Pass reference= with a score, or goal=0.9."),
        ("--as-tested keeps it", "as_tested=True keeps it"),
        ('"a --drop b" needs budget (--budget), or --sheet 2', '"a --drop b" needs budget (--budget), or --sheet 2'),
    ],
)
def test_a_report_from_python_names_keywords(make_diagnosis, flags, expected):
    by_command = replace(make_diagnosis(), findings=(Finding("leak", flags, ("No.",), serious=True),))
    in_python = replace(by_command, run=replace(by_command.run, command=None))
    assert (keywords.worded(flags, by_command), keywords.worded(flags, in_python)) == (flags, expected)
    assert says(in_python, "Warning", expected.partition("\\")[0])


@pytest.mark.parametrize(("metric", "is_shown"), [("roc_auc", False), ("accuracy", True), ("error_rate", True)])
def test_skewed_classes_are_noted_only_beside_a_metric_that_they_flatter(make_diagnosis, metric, is_shown):
    skewed = Finding("skewed_classes", "Judge by balanced accuracy.")
    report = replace(make_diagnosis(), metric=metric, findings=(skewed,), checks=(CheckResult(skewed.code, "found"),))
    assert [skewed.message in view for view in views(report)] == [is_shown] * 3
    assert ("See the top of the report" in views(report)[2]) == is_shown


def test_a_first_look_names_what_it_found_and_how_to_move_the_threshold(make_diagnosis):
    checks = (CheckResult("leak", "passed"), CheckResult("skewed_classes", "found"))
    verdict = d.Verdict("inconclusive", "No stronger model was tried.")
    report = replace(make_diagnosis(), findings=(), checks=checks, advice=(), verdict=verdict)
    step = 'Set the threshold for a better F1: predict "contract" where the model gives 0.35 or more.'
    assert says(report, "1 passed, 1 found something (skewed classes)", step)
    assert "Detail skewed_classes found" in views(report)[2]


@pytest.mark.parametrize(("code", "start"), [("no_better_than_baseline", "Try another"), ("leak", "Deal with")])
def test_advice_does_not_wait_for_a_warning_that_it_answers(make_diagnosis, code, start):
    report = replace(make_diagnosis(), findings=(Finding(code, "It is bad.", serious=True),))
    assert next_steps.instruction(report).startswith(start)
