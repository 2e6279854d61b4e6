import itertools
import json

import pytest

import shokado
from shokado.functions.moderation.learned.versions import add_version
from shokado.functions.moderation.text.heads import heads_for
from shokado.functions.stores.backends import database
from shokado.functions.stores.tables.model_rows import store_heads
from shokado.specs.learning import ModelVersion
from shokado.specs.refusals import Refusal
from tests.support.learning import run

FILMS = ("the film", "the series", "the novel", "episode two")
SPOILERS = ("the butler did it", "the hero was a ghost", "the twin is the thief")
REMARKS = ("has lovely music", "starts on Friday", "was made in Norway")


def test_trained_heads_are_used_at_once(tmp_path):
    rows = [f"At the end of {a} {b};spoiler" for a, b in itertools.product(FILMS, SPOILERS)]
    rows += [f"I hear {a} {b};none" for a, b in itertools.product(FILMS, REMARKS)]
    file = tmp_path / "labels.csv"
    file.write_text("\r\n".join(["Comment;Label", *rows]), "utf-8-sig")
    unseen, chinese = "At the end of the play the doctor did it", heads_for("zh").version
    assert not shokado.moderate(text=unseen).flagged

    assert "categories: spoiler" in run("heads", "train", file, "--credit", "A test.")

    assert list(shokado.moderate(text=unseen).categories) == ["spoiler"]
    assert not shokado.moderate(text="I hear the play starts on Monday").flagged
    assert (heads_for("en").manifest.credit, heads_for("zh").version) == ("A test.", chinese)
    assert json.loads(run("heads", "evaluate", file))["macro_f1"] == 1


def test_spam_heads_are_trained_apart(tmp_path):
    rows = [f"At the end of {a} {b};yes" for a, b in itertools.product(FILMS, SPOILERS)]
    rows += [f"I hear {a} {b};no" for a, b in itertools.product(FILMS, REMARKS)]
    (file := tmp_path / "labels.csv").write_text("\n".join(["text;label", *rows]))
    english = heads_for("en").version
    run("heads", "train", file, "--spam")
    assert list(shokado.moderate(text="At the end of the play he did it").categories) == ["spam"]
    assert heads_for("en").version == english


def test_too_few_rows_are_refused(tmp_path):
    (tmp_path / "few.csv").write_text("text,label\none,1\ntwo,0")
    with pytest.raises(Refusal, match="needs 5 of each"):
        run("heads", "train", tmp_path / "few.csv")


def test_damaged_heads_are_not_read_as_clean():
    store_heads("heads-en@damaged", b"not weights")
    add_version(ModelVersion(), "", heads={"en": "heads-en@damaged"})
    with pytest.raises(Refusal, match=r"did not load, so version 0 stayed.*damaged"):
        run("rollout", "start", 1)
    # As if they had been damaged after they were swapped in.
    database().write("UPDATE rollouts SET state = 'promoted'")
    result = shokado.moderate(text="A walk in the park")
    assert result.verdict == "review"
    assert [run.name for run in result.detectors if run.error] == ["semantic"]


def test_the_default_heads_carry_their_credit():
    english, chinese, others, spam = map(json.loads, run("heads", "show").splitlines())
    assert "OpenAI" in english["credit"] and "COLD" in chinese["credit"]
    for heads in (others, spam):
        assert "CC BY-SA 4.0" in heads["credit"] and "model-labelled" in heads["credit"]
    assert others["languages"] == ["ar", "de", "en", "es", "fr", "hi", "ko", "pt"]
    assert {"harassment", "hate", "self-harm", "sexual", "violence"} <= set(english["outputs"])


@pytest.mark.long
@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    ("file", "rows", "figure", "least"),
    [
        ("openai-moderation/samples-filtered.jsonl", "odd", "auprc", 0.85),
        ("cold/test.csv", "all", "macro_f1", 0.80),
    ],
)
def test_accuracy_on_held_out_rows(shared_data, file, rows, figure, least):
    output = run("heads", "evaluate", shared_data / "moderation" / file, "--rows", rows)
    assert json.loads(output)[figure] >= least
