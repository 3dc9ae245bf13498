"""Tiny networks with random weights, saved as users save theirs, so that nothing is downloaded."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer

from samples import FILLER, HOSTILE, TOPICS, corpus, write_csv, write_jsonl
from xnlp_tui import open_run, train
from xnlp_tui.core.events import Progress, listening

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *" ".join([*TOPICS.values(), FILLER]).split()]


def save(kind, folder="model", **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    network = kind(transformers.BertConfig(vocab_size=len(WORDS), initializer_range=0.3, **sizes, **settings)).eval()
    tokenizer = transformers.BertTokenizer(vocab={word: place for place, word in enumerate(WORDS)})
    for part in network, tokenizer:
        part.save_pretrained(folder)
    return network, tokenizer


def test_an_encoder_gives_its_own_vectors_and_reads_any_text(xnlp, texts):
    save(transformers.BertModel)
    run = train(*texts, model=["ngram", "model"], output="run.h5")
    expected = SentenceTransformer("model").encode([text for text, _ in corpus(30, seed=1, noise=0.6)])
    np.testing.assert_allclose(run.split("test").views["model"].vectors, expected, atol=1e-5)
    assert "model/probability" in xnlp("score", "run.h5").out
    awkward = write_jsonl(Path("awkward.jsonl"), ({"text": text} for text in [*HOSTILE, "rain " * 9000]))
    assert len(xnlp("score", "run.h5", awkward, "--view", "model", "--rows", "--format", "jsonl").lines) == 12
    save(transformers.BertModel, layer_norm_eps=1.0)
    assert "has changed" in xnlp.refusal("explain", "run.h5", "--view", "model", "--text", "something new")


def test_a_classifier_keeps_its_head_and_its_labels(xnlp, texts):
    names = ["WEATHER", "FOOD", "SPORT"]
    network, tokenizer = save(transformers.BertForSequenceClassification, id2label=dict(enumerate(names)))
    xnlp("train", *texts, "--model", "model", "-o", "run.h5")
    for row in xnlp("score", "run.h5", "--rows", "--format", "jsonl").lines:
        assert row["predicted"] == names[network(**tokenizer(row["text"], return_tensors="pt")).logits.argmax()].lower()
    other = write_csv(Path("other.csv"), [("rain", "a"), ("goal", "b")] * 3)
    assert "has the labels 'WEATHER'" in xnlp.refusal("train", other, "--model", "model")


def test_an_interrupted_encoding_does_only_what_is_left():
    save(transformers.BertModel)
    file, totals = write_csv(Path("train.csv"), corpus(400)), []

    def listen(event):
        if isinstance(event, Progress) and event.task == "Encoding" and not event.finished:
            if not event.done:
                totals.append(event.total)
            elif len(totals) == 1:
                raise KeyboardInterrupt

    with listening(listen):
        with pytest.raises(KeyboardInterrupt):
            train(file, model="model", output="run.h5")
        train(file, model="model", output="run.h5")
    assert (totals[0], totals[1] < 300, open_run("run.h5").views) == (360, True, ["model"])


def test_a_models_own_code_is_never_run(xnlp, texts):
    save(transformers.BertModel)
    Path("model/own.py").write_text(f"open({str(Path('ran').absolute())!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    Path("model/config.json").write_text(json.dumps(config))
    assert "which xnlp never runs" in xnlp.refusal("train", texts[0], "--model", "model")
    assert not Path("ran").exists()


def test_a_missing_extra_names_its_install_command(xnlp, texts, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert "pip install '.[pretrained]'" in xnlp.refusal("train", texts[0], "--model", "owner/name")
