"""Training logs are read as frameworks write them."""

import json

import numpy as np
import pandas as pd
import pytest

import baho

TRAIN = [0.9125, 0.6125, 0.4125, 0.3125, 0.2125, 0.1125]
VALIDATION = [0.9375, 0.6375, 0.5375, 0.5875, 0.6875, 0.7875]
ROWS = list(zip(range(1, 7), TRAIN, VALIDATION, strict=True))


def lines(form, rows=ROWS):
    return "".join(form.format(*row) for row in rows)


def read(text, tmp_path, name="log.txt", **options):
    (tmp_path / name).write_text(text)
    return baho.curves(tmp_path / name, **options)


def history(report):
    return [(point.step, point.train, point.validation) for point in report.training.history]


HEADER, ROW = "epoch,loss,val_loss\n", "{},{},{}\n"
JSON_ROW = '{{"epoch": {}, "train_loss": {}, "test_loss": "{}"}}\n'
TRAINER = [row for step, t, v in ROWS for row in ({"step": step, "loss": t}, {"step": step, "eval_loss": v})]
SUMMARY = [{"step": 6, "train_loss": 0.4, "train_runtime": 9.0}, {"step": 6, "eval_loss": min(VALIDATION)}]
FORMS = {
    "plain": HEADER + lines(ROW),
    "no line end": HEADER + lines(ROW).rstrip(),
    "no step": "Train Loss;Validation Loss\n" + lines("{1};{2}\n").replace(".", ","),
    "padded": "  epoch,  train/box_loss,  val/box_loss\n" + lines("  {},  {},  {}\n"),
    "sparse, then a test": "step,val_loss,train_loss_epoch,test_loss\n" + lines("{0},{2},,\n{0},,{1},\n") + "7,,,0.1\n",
    "a row for each side": "epoch,phase,loss\n" + lines("{0},train,{1}\n{0},val,{2}\n"),
    "a step within each epoch": "epoch,step,loss,val_loss\n" + lines("{0},1,{1},\n{0},2,{1},{2}\n"),
    "resumed": HEADER + lines(ROW, ROWS[:3]) + "4,0.1,0.1\n5,0.1,0.1\n" + HEADER + lines(ROW, ROWS[3:]),
    "restarted": HEADER + lines(ROW, [(n, 1 / n, 1 / n) for n in range(1, 10)]) + HEADER + lines(ROW),
    "counted again": HEADER + lines(ROW, ROWS[:3]) + lines(ROW, [(n - 3, t, v) for n, t, v in ROWS[3:]]),
    "cut in a row": HEADER + lines(ROW) + "7,0.1",
    "cut after a comma": HEADER + lines(ROW) + "7,0.1125,",
    "cut in a number": HEADER + lines(ROW) + "7,0.1125,0.",
    "JSON Lines": lines(JSON_ROW),
    "cut in an object": lines(JSON_ROW) + '{"epoch": 7, "train_lo',
    "trainer state": json.dumps({"global_step": 6, "log_history": TRAINER + SUMMARY}, indent=2),
    "dumped history": json.dumps({"loss": TRAIN, "val_loss": VALIDATION}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_history(form, tmp_path):
    report = read(FORMS[form], tmp_path, "log.json" if FORMS[form].startswith("{") else "log.csv")
    assert history(report) == ROWS
    assert report.training.state == "overfitting"


def test_python_objects_give_the_same_history():
    import polars as pl

    columns = {"trainLoss": TRAIN, "valLoss": VALIDATION}
    for log in (columns, pl.DataFrame(columns), TRAINER + SUMMARY, pd.DataFrame(TRAINER + SUMMARY)):
        assert history(baho.curves(log)) == ROWS


def test_the_parts_of_a_loss_are_summed():
    parts = {"train/a_loss": TRAIN, "train/b_loss": TRAIN, "val/a_loss": VALIDATION, "val/b_loss": VALIDATION}
    assert history(baho.curves(parts)) == [(step, 2 * t, 2 * v) for step, t, v in ROWS]


def test_flags_name_the_columns_and_the_direction(tmp_path):
    text, named = "t,a,b\n" + lines(ROW), {"step_column": "t", "train_column": "a", "validation_column": "b"}
    assert history(read(text, tmp_path, **named)) == ROWS
    assert [read(text, tmp_path, mode=mode, **named).training.best_step for mode in (None, "min", "max")] == [3, 3, 1]


def test_epochs_from_zero_keep_their_numbers_and_are_counted_in_full():
    training = baho.curves({"epoch": range(6), "val_loss": VALIDATION}).training
    assert (training.best_step, training.forecast[1].step) == (2, 12)


def test_a_figure_that_is_not_yet_due_is_no_divergence(tmp_path):
    rows = [(n, 1 / n, "" if n % 5 else 1 / n) for n in range(1, 31)]
    assert read(HEADER + lines(ROW, rows[:-1]) + "30,0.03,\n", tmp_path).training.state == "improving"
    assert read(HEADER + lines(ROW) + "7,nan,nan\n", tmp_path).training.state == "diverged"


def test_a_loss_that_was_never_finite_is_not_passed_over_in_silence():
    never, scores = [np.nan] * 6, [0.5] * 6
    assert baho.curves({"loss": never, "val_loss": never, "val_acc": scores}).training.state == "diverged"
    assert "no finite figure" in baho.curves({"loss": TRAIN, "val_loss": never, "val_acc": scores}).notes[0]


def test_the_boosters_results_are_read():
    import catboost
    import lightgbm
    import xgboost

    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = (X[:, 0] + rng.normal(size=400) > 0).astype(int)
    train, held = (X[:200], y[:200]), (X[200:], y[200:])
    light, sets = {}, [lightgbm.Dataset(*train), lightgbm.Dataset(*held)]
    settings = {"objective": "binary", "learning_rate": 0.5, "verbose": -1, "num_threads": 1}
    lightgbm.train(settings, sets[0], 40, sets, callbacks=[lightgbm.record_evaluation(light)])
    cat = catboost.CatBoostClassifier(40, 0.8, 4, verbose=False, allow_writing_files=False, thread_count=1)
    cat = cat.fit(*train, eval_set=held).get_evals_result()
    results = [(light, light["valid_1"]["binary_logloss"]), (cat, cat["validation"]["Logloss"])]
    for place, order in enumerate(([held, train], [train, held])):
        found = xgboost.XGBClassifier(n_estimators=40, n_jobs=1).fit(*train, eval_set=order, verbose=False)
        results.append((found.evals_result(), found.evals_result()[f"validation_{place}"]["logloss"]))
    for result, losses in results:
        training = baho.curves(result).training
        assert (training.state, training.best_score) == ("overfitting", min(losses))
        assert training.history[-1].train < training.best_score


def test_a_pytorch_loop_is_read_from_its_tensors_and_from_tensorboard(tmp_path):
    import torch
    from torch.utils.tensorboard import SummaryWriter

    torch.manual_seed(0)
    X = torch.randn(240, 30)
    y = X[:, :1] + 0.5 * torch.randn(240, 1)
    net, log = torch.nn.Linear(30, 1), {"train_loss": [], "val_loss": []}
    with SummaryWriter(tmp_path / "tags") as tags, SummaryWriter(tmp_path / "folders") as folders:
        for epoch in range(60):
            train, validation = (((net(X[rows]) - y[rows]) ** 2).mean() for rows in (slice(40), slice(40, None)))
            net.zero_grad()
            train.backward()
            for weight in net.parameters():
                weight.data -= 0.2 * weight.grad
            log["train_loss"].append(train)
            log["val_loss"].append(validation)
            for batch in range(5):
                tags.add_scalar("Loss/train", train.item(), 5 * epoch + batch)
            tags.add_scalar("Loss/val", validation.item(), epoch, new_style=True)
            folders.add_scalars("loss", {"train": train.item(), "val": validation.item()}, epoch)
        tags.add_text("remark", "no scalar")
    (events,) = (tmp_path / "tags").iterdir()
    events.write_bytes(events.read_bytes()[:-9])
    best = min(log["val_loss"]).item()
    for source in (log, events, tmp_path / "folders"):
        training = baho.curves(source).training
        assert (training.state, training.best_score) == ("overfitting", best)
    assert {run.name for run in baho.curves(tmp_path).trainings} == {"tags", "folders"}


def test_a_folder_or_a_file_without_events_is_named(tmp_path):
    with pytest.raises(baho.InputError, match="no TensorBoard files"):
        baho.curves(tmp_path)
    with pytest.raises(baho.InputError, match="no column of numbers"):
        read("not events", tmp_path, "events.out.tfevents.1")


def test_public_logs_open_with_their_best_validation_loss(shared):
    index = pd.read_csv(shared("training_logs") / "index.csv")
    for file, best in zip(index.file, index.best_validation_loss, strict=True):
        found = baho.curves(shared("training_logs") / file).training.best_score
        assert np.isfinite(found) if np.isnan(best) else found == pytest.approx(best), file
