import pytest

import baho


@pytest.mark.parametrize("pred", [["a", "b", "c", "c"], ["a", "a", "c", "b"]])
def test_a_label_that_is_never_true_gets_no_note_on_scores(pred):
    notes = baho.score(["a", "a", "c", "c"], pred).notes
    assert 'Predicted, but never true: "b".' in notes
    assert not any("scores" in note for note in notes)


def test_a_label_that_is_never_true_does_not_reverse_the_scores():
    report = baho.score(["a"] * 3, ["a", "b", "a"], proba=[0.1, 0.8, 0.1], positive="b")
    assert not any("reversed" in note for note in report.notes)
    assert report.metrics["brier"].value == pytest.approx(0.22)
