"""Sentence encoders, against the sentence-transformers library where that is installed."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lp import sentences
from lp.apps.intents import Labeller
from lp.sentences.hub import Files
from lp.sentences.light import LightRunner

pytest.importorskip("onnxruntime")

TEXTS = ["Where is my card?", "  Wo ist meine Karte? 🙂 ", "OK", "a long story " * 200]
PROMPT = {"prompts": {"ask": "ask: ", "other": "no: "}, "default_prompt_name": "ask"}
POOLING = "1_Pooling/config.json"
GENERAL = "config_sentence_transformers.json"
SETTINGS = "sentence_bert_config.json"
PLAIN = {
    "as published": {},
    "a prompt": {GENERAL: PROMPT},
    "first token": {POOLING: {"embedding_dimension": 384, "pooling_mode": "cls"}},
    "first token, as once written": {
        POOLING: {"word_embedding_dimension": 384, "pooling_mode_cls_token": True}
    },
    "few tokens": {SETTINGS: {"max_seq_length": 5}},
    "the tokenizer's limit": {SETTINGS: {}},
}
OTHER = {
    "maximum": {POOLING: {"embedding_dimension": 384, "pooling_mode": "max"}},
    "two poolings": {POOLING: {"embedding_dimension": 384, "pooling_mode": ["mean", "cls"]}},
    "a prompt that is not pooled": {
        GENERAL: PROMPT,
        POOLING: {"embedding_dimension": 384, "include_prompt": False},
    },
    "fewer dimensions": {GENERAL: {"truncate_dim": 16}},
}


@pytest.fixture
def library():
    return pytest.importorskip("sentence_transformers", reason="`make test-encoders` runs these")


def model_folder(folder, changes, *more):
    """MiniLM as its makers publish it, with an ONNX export and some of its settings replaced."""
    published = Files.find("sentence-transformers/all-MiniLM-L6-v2", None)
    names = ["modules.json", "config.json", "tokenizer.json", "tokenizer_config.json", *more]
    (folder / "1_Pooling").mkdir()
    for name in [*names, POOLING, SETTINGS]:
        shutil.copyfile(published.path(name), folder / name)
    return with_onnx(folder, changes)


def with_onnx(folder, changes):
    shutil.copyfile(
        Files.find(sentences.DEFAULT, None).path("onnx/model.onnx"), folder / "model.onnx"
    )
    for name, settings in changes.items():
        (folder / name).write_text(json.dumps(settings))
    return folder


def assert_agrees(library, folder, *, light):
    ours = sentences.load(folder)
    theirs = library.SentenceTransformer(str(folder)).encode(TEXTS, normalize_embeddings=True)
    assert isinstance(ours.runner, LightRunner) == light
    assert_allclose(ours.transform(TEXTS, 2), theirs, atol=1e-4)


@pytest.mark.parametrize("recipe", PLAIN | OTHER)
def test_the_vectors_are_the_librarys(library, tmp_path, recipe):
    model_folder(tmp_path, (PLAIN | OTHER)[recipe], "model.safetensors")
    assert_agrees(library, tmp_path, light=recipe in PLAIN)


@pytest.mark.parametrize("dense", [False, True])
def test_a_model_that_the_library_saved(library, tmp_path, dense):
    model = library.SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    if dense:
        model.append(library.sentence_transformer.modules.Dense(384, 16))
    model.save(str(tmp_path), create_model_card=False)
    assert_agrees(library, with_onnx(tmp_path, {}), light=not dense)


def test_e5_gets_its_prefix_and_labels_a_small_inbox(library, tmp_path):
    name = "intfloat/e5-small-v2"
    theirs = library.SentenceTransformer(name).encode([f"query: {text}" for text in TEXTS])
    assert_allclose(sentences.load(name).transform(TEXTS, 1), theirs, atol=1e-4)
    texts = [
        "where is my parcel",
        "my parcel has not arrived",
        "I want a refund",
        "please refund me",
    ]
    Labeller(name).fit(texts, ["delivery"] * 2 + ["refund"] * 2).save(tmp_path)
    answers = Labeller.load(tmp_path).classify(["the package is late", "who wrote Hamlet"])
    assert [answer.label for answer in answers] == ["delivery", None]


def test_a_recipe_that_needs_the_library_says_so(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ModuleNotFoundError, match=r"\[encoders\]"):
        sentences.load(model_folder(tmp_path, OTHER["maximum"]))


def test_a_bare_folder_gets_no_prompt_whatever_its_name(tmp_path):
    folder = tmp_path / "e5-small"
    folder.mkdir()
    with pytest.raises(ValueError, match="lacks tokenizer.json"):
        sentences.load(folder)
    shutil.copyfile(
        Files.find(sentences.DEFAULT, None).path("tokenizer.json"), folder / "tokenizer.json"
    )
    expected = sentences.load(sentences.DEFAULT).transform(TEXTS, 1)
    assert_allclose(sentences.load(with_onnx(folder, {})).transform(TEXTS, 1), expected, atol=1e-6)


def test_a_model_of_format_1_keeps_the_recipe_that_it_was_trained_with(tmp_path):
    stored = Path(__file__).parents[1] / "stored/labeller1"
    folder = model_folder(tmp_path, PLAIN["a prompt"] | PLAIN["first token"])
    assert sentences.load(folder).probe @ sentences.load(sentences.DEFAULT).probe < 0.9
    assert Labeller.load(stored, folder).classify(TEXTS) == Labeller.load(stored).classify(TEXTS)


def test_the_batch_does_not_matter(best_encoder):
    encoder = sentences.load(best_encoder)
    texts = [*TEXTS, "long " * 9000, "\ud800", " "]
    alone = np.vstack([encoder.transform([text], 1) for text in texts])
    assert_allclose(encoder.transform(texts, 2), alone, atol=1e-5)
    assert_allclose(np.linalg.norm(alone, axis=1), [1] * 6 + [0], atol=1e-6)
