"""With a real model, which the first run downloads."""

import io
import json
import pickle
import shutil
import socket
import sys
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

import baho
from baho.cli.app import main
from baho.learners.pretrained.text_model import HELD

NAME = "sentence-transformers/all-MiniLM-L6-v2"
ONLY = {"remedies": ["pretrained_features"], "n_jobs": 1}
# No word tells the class twice, so only a model that knows the words can learn it.
WORDS = {
    "animal": "dog cat horse cow sheep goat lion tiger wolf fox rabbit deer zebra giraffe monkey elephant donkey camel "
    "otter beaver badger squirrel leopard panda koala kangaroo gorilla hamster hedgehog cheetah moose bison llama "
    "hyena raccoon walrus antelope jaguar lemur ferret",
    "city": "Paris London Berlin Madrid Rome Vienna Prague Lisbon Dublin Oslo Warsaw Athens Cairo Tokyo Seoul Beijing "
    "Delhi Sydney Toronto Chicago Boston Lima Nairobi Bangkok Jakarta Helsinki Budapest Zurich Munich Milan Glasgow "
    "Osaka Mumbai Istanbul Moscow Stockholm Brussels Amsterdam Copenhagen Montreal",
}
TABLE = pd.DataFrame(
    [(f"Tell me about {word}", kind) for kind, words in WORDS.items() for word in words.split()],
    columns=["question", "kind"],
).sample(frac=1, random_state=0, ignore_index=True)
NEW = pd.DataFrame({"question": ["Tell me about Barcelona", "Tell me about the rhinoceros", None]})


@pytest.fixture(scope="module")
def improved(tmp_path_factory):
    """The report, the model, its file, and how often the network saw each text."""
    from sentence_transformers import SentenceTransformer

    seen, encode, path = Counter(), SentenceTransformer.encode, tmp_path_factory.mktemp("saved") / "model.skops"

    def counting(self, texts, **keywords):
        seen.update(texts)
        return encode(self, texts, **keywords)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SentenceTransformer, "encode", counting)
        report, fitted = baho.improve("linear", TABLE, "kind", embed=NAME, save=path, **ONLY)
    return report, fitted, path, seen.copy()


@pytest.fixture(scope="module")
def folder(improved, tmp_path_factory):
    from sentence_transformers import SentenceTransformer

    path = tmp_path_factory.mktemp("text") / "small"
    SentenceTransformer(NAME, local_files_only=True).save(str(path), create_model_card=False)
    return path


@pytest.fixture(autouse=True)
def as_in_a_new_process():
    HELD.clear()
    yield
    HELD.clear()


@pytest.fixture
def no_network(monkeypatch):
    asked = []

    def refuse(*address, **_):
        asked.append(address)
        raise OSError("no network")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert not asked


def rewritten(path, target, old, new):
    """A copy of a model file, with other text in its records."""
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(target, "w") as copy:
        for name in source.namelist():
            content = source.read(name)
            copy.writestr(name, content.replace(old.encode(), new.encode()) if name.endswith(".json") else content)
    return target


def test_without_a_model_a_text_table_is_given_the_flag(no_network):
    report = baho.diagnose("linear", TABLE, "kind", **ONLY)
    assert f'embed="{NAME}"' in " ".join(repr(report).split())
    assert not HELD
    numbers = baho.diagnose("linear", np.random.default_rng(0).normal(size=(80, 2)), TABLE.kind, **ONLY)
    assert "embed" not in numbers.to_json()


def test_improve_takes_the_embeddings_and_embeds_each_text_once(improved):
    report, fitted, _, seen = improved
    assert [step.advice.remedy for step in report.improvement.steps] == ["pretrained_features"]
    assert report.improvement.first_validation.value < 0.7 < 0.9 < report.scores.test.value
    assert {seen[text] for text in TABLE.question} == {1}
    assert list(fitted.predict(NEW[:2])) == ["city", "animal"]
    assert b"baho" not in pickle.dumps(fitted)


def test_the_saved_model_predicts_with_no_network_and_no_class_of_bahos(improved, no_network):
    _, fitted, path, _ = improved
    found = baho.predict(path, NEW)
    assert found.p_city.to_numpy() == pytest.approx(fitted.predict_proba(NEW)[:, 1], abs=1e-4)
    assert len(baho.predict(path, pd.DataFrame({"question": [np.nan]}))) == 1
    with zipfile.ZipFile(path) as archive:
        assert b"baho" not in archive.read("schema.json")
        needs = json.loads(archive.read("requirements.json"))["requires"]
    assert {"sentence-transformers", "transformers", "torch", "skrub"} <= needs.keys()


def test_the_first_model_that_was_saved_with_embeddings_still_predicts(improved):
    stored = Path(__file__).parents[1] / "fixtures" / "embeddings.skops"
    assert list(baho.predict(stored, NEW[:2]).prediction) == ["city", "animal"]


def test_a_training_function_is_compared_with_a_linear_model_on_embeddings(folder):
    model = baho.Learner(
        lambda X, y: make_pipeline(TfidfVectorizer(), MultinomialNB()).fit(X.question, y),
        lambda fitted, X: fitted.predict(X.question),
    )
    (advice,) = baho.diagnose(model, TABLE, "kind", embed=folder, **ONLY).advice
    assert (advice.summary, advice.outcome) == ("a linear model on embeddings instead", "helps")


def test_a_file_or_a_report_makes_baho_download_nothing(improved, tmp_path, no_network):
    report, _, path, _ = improved
    strangers = rewritten(path, tmp_path / "theirs.skops", NAME, "stranger/model")
    with pytest.raises(baho.InputError, match=r'"stranger/model" is not on this machine.*--embed'):
        baho.predict(strangers, NEW)
    (tmp_path / "theirs.json").write_text(report.to_json().replace(NAME, "stranger/model"))
    with pytest.raises(baho.InputError, match='"stranger/model" is not on this machine'):
        baho.apply(baho.load(tmp_path / "theirs.json").improvement.steps[0].advice, "linear")


@pytest.mark.parametrize("trick", ["token", "folder", "hidden"])
def test_a_file_cannot_use_its_encoder_for_anything_else(trick, tmp_path, no_network):
    from skrub import LLMEncoder

    step = {
        "token": LLMEncoder(NAME, token_env_variable="SECRET"),
        "folder": LLMEncoder(NAME, cache_folder=str(tmp_path / "made")),
        "hidden": FunctionTransformer(partial(np.asarray, LLMEncoder(NAME))),
    }[trick]
    skops.io.dump(make_pipeline(step, LinearSVC()), tmp_path / "theirs.skops")
    with pytest.raises(baho.InputError, match=r"It holds .*LLMEncoder.*which may run code"):
        baho.predict(tmp_path / "theirs.skops", NEW)


def test_the_command_takes_a_folder_in_place_of_the_named_model(improved, folder, tmp_path, capsys, no_network):
    elsewhere = rewritten(improved[2], tmp_path / "moved.skops", NAME, "/no/such/folder")
    NEW[:2].to_csv(tmp_path / "new.csv", index=False)
    codes = []
    for flags in ([], ["--embed", str(folder)]):
        with pytest.raises(SystemExit) as end:
            main(["predict", str(elsewhere), str(tmp_path / "new.csv"), *flags])
        codes.append(end.value.code or 0)
    out, err = capsys.readouterr()
    assert codes == [2, 0] and "There is no folder" in err
    assert list(pd.read_csv(io.StringIO(out)).prediction) == ["city", "animal"]


def test_a_model_that_embeds_otherwise_than_in_training_is_refused(improved, folder, tmp_path):
    changed = shutil.copytree(folder, tmp_path / "changed")
    modules = json.loads((changed / "modules.json").read_text())
    (changed / "modules.json").write_text(json.dumps(modules[:-1]))  # its embeddings are no longer normalised
    with pytest.raises(baho.InputError, match="gives other embeddings"):
        baho.predict(improved[2], NEW, embed=changed)


def test_workers_are_sent_the_embeddings(folder, tmp_path):
    own = shutil.copytree(folder, tmp_path / "own")

    def remove_the_model(stage, *_):
        if stage == "embedding":
            shutil.rmtree(own)

    options = ONLY | {"n_jobs": 2, "progress": remove_the_model}
    (advice,) = baho.diagnose("linear", TABLE, "kind", embed=own, **options).advice
    assert advice.outcome == "helps" and not own.exists()


def test_the_code_runs_without_baho(folder, check_code):
    model, texts = make_pipeline(TfidfVectorizer(), MultinomialNB()), list(TABLE.question)
    report = baho.diagnose(model, texts, TABLE.kind, embed=folder, remedies="more_data", n_jobs=1)
    assert report.advice[0].summary == "a linear model on embeddings instead"
    assert "baho" not in report.advice[0].code.split()
    check_code(report.advice[:1], model, texts, TABLE.kind)


def test_keep_model_adds_the_embeddings_to_the_users_own(folder):
    model = make_pipeline(TfidfVectorizer(), LinearSVC())
    report, fitted = baho.improve(model, TABLE.question, TABLE.kind, embed=folder, keep_model=True, **ONLY)
    assert len(report.improvement.steps) == 1 and isinstance(fitted[-1], LinearSVC)
    assert report.advice[0].reason == "the model has embeddings already"
    assert list(fitted.predict(NEW.question[:2])) == ["city", "animal"]


def test_a_polars_frame_with_a_gap_and_other_columns(folder, tmp_path):
    table = pl.from_pandas(TABLE.assign(question=TABLE.question.mask(TABLE.index == 5), size=TABLE.index % 7))
    report, _ = baho.improve("linear", table, "kind", embed=folder, save=tmp_path / "model.skops", **ONLY)
    assert report.improvement.steps
    assert list(baho.predict(tmp_path / "model.skops", NEW.assign(size=3)).prediction[:2]) == ["city", "animal"]


class NeverFitted(MultinomialNB):
    def fit(self, X, y):
        pytest.fail("It was fitted")


@pytest.mark.parametrize(
    ("embed", "message"),
    [
        ("no such/model", "cannot be had.*Check the name"),
        ("./missing", "There is no folder"),
        ("empty", "holds no text model"),
        ("coded", "needs code of its own"),
        ("", "a hub name or a folder"),
        (True, "a hub name or a folder"),
    ],
)
def test_a_model_that_cannot_be_had_is_refused_before_any_fit(embed, message, tmp_path, monkeypatch, no_network):
    monkeypatch.chdir(tmp_path)
    for name in ("empty", "coded"):
        (tmp_path / name).mkdir()
    (tmp_path / "coded/modules.json").write_text('[{"idx": 0, "name": "0", "path": "", "type": "own.Module"}]')
    (tmp_path / "coded/own.py").write_text("open('ran', 'w')")
    with pytest.raises(baho.InputError, match=message):
        baho.diagnose(NeverFitted(), TABLE, "kind", embed=embed, n_jobs=1)
    assert not (tmp_path / "ran").exists()


def test_a_missing_extra_or_a_table_without_text_is_refused(monkeypatch, no_network):
    with pytest.raises(baho.InputError, match="needs a column of free text"):
        baho.improve(NeverFitted(), np.eye(80), TABLE.kind, embed=NAME)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(baho.InputError, match=r"pip install sentence-transformers$"):
        baho.improve(NeverFitted(), TABLE, "kind", embed=NAME)
