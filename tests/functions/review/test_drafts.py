import pytest

from shokado.functions.moderation import policies
from shokado.functions.review import drafts
from shokado.functions.review.policy_errors import find_faults
from shokado.functions.runtime.runners import InProcess
from shokado.functions.stores.files import register_file
from shokado.functions.stores.spool import store_bytes
from shokado.specs.moderation import Score
from shokado.specs.refusals import Refusal
from tests.support.moderation import encoded, logo
from tests.support.review import judged

RULE = '[[rules]]\nname = "{}"\nverdict = "block"\nwhen = "{}"\n'
LOGO = '[[logos]]\nname = "brand"\ncategory = "brands"\nexamples = ["{}"]\n'
WORDS = '[[keywords]]\nname = "w"\nwords = [\n  "a]",\n  "[[rules]]",\n]\n'


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        pytest.param('name = "a"\nb = = 1', [(2, "Invalid value")], id="syntax"),
        pytest.param("\na = [1,\n\n", [(2, "Invalid value")], id="unfinished"),
        pytest.param("a = " + "[" * 5000, [(None, "too deeply")], id="deep"),
        pytest.param("\n\nnaem = 1", [(3, "naem: there is no such key")], id="misspelt"),
        pytest.param(
            "[thresholds]\r\nhate = { review = 0.5 }\r\nspam.review = 7\r\n",
            [(3, "thresholds.spam.review: Input should be less than or equal to 1")],
            id="one-fault-for-a-union",
        ),
        pytest.param("[thresholds]\n\nsapm = {}", [(3, "no category is named")], id="category"),
        pytest.param(
            f"{WORDS}score = 2\n",
            [(1, "keywords.category: it is missing"), (7, "keywords.score")],
            id="after-a-long-list",
        ),
        pytest.param(
            RULE.format("a", "risk > 0.5") + RULE.format("b", "risk > 1"),
            [(8, "write 1.0")],
            id="second-rule",
        ),
        pytest.param(RULE.format("a", "true") * 2, [(6, "used twice")], id="repeated-name"),
        pytest.param(RULE.format("a", "context.age > 1"), [(4, "guard it")], id="warning"),
        pytest.param('name = "a"\n[thresholds]\n# Later', [(None, "is empty")], id="empty"),
        pytest.param(f'{WORDS}category = "harrassment"', [(7, "mean 'harassment'")], id="slip"),
        pytest.param(f'categories = ["scam"]\n{WORDS}category = "scam"', [], id="listed"),
        pytest.param(f'{WORDS}category = "hate/age"', [], id="a-kind-of-a-known-one"),
        pytest.param(f'{WORDS}category = "gambling"', [], id="unlike-any"),
        pytest.param(policies.DEFAULT_FILE.read_text(), [], id="default"),
    ],
)
def test_a_fault_names_its_line(source, expected):
    faults = find_faults(source)
    assert [fault.line for fault in faults] == [line for line, _ in expected], faults
    assert all(words in fault.message for fault, (_, words) in zip(faults, expected, strict=True))


def test_a_draft_cannot_name_a_path(tmp_path, monkeypatch):
    (path := tmp_path / "logo.png").write_bytes(encoded(logo()))
    monkeypatch.chdir(tmp_path)
    answers = []
    for name in (path, "logo.png", tmp_path / "absent.png"):
        answers += drafts.check(LOGO.format(name), InProcess())
        with pytest.raises(Refusal, match="never a path"):
            drafts.publish(LOGO.format(name), "", None, InProcess())
    # Nor does the answer say which files exist.
    assert answers == [answers[0]] * 3 and answers[0].line == 4


def test_a_draft_keeps_published_logos_and_takes_uploaded_ones(tmp_path):
    (path := tmp_path / "logo.png").write_bytes(encoded(logo()))
    first = policies.publish(LOGO.format("logo.png"), tmp_path)
    path.unlink()
    file_id = register_file(store_bytes(encoded(logo("Other"))).digest(), "someone", "other.png")
    drafts.publish(LOGO.format(f'logo.png", "{file_id}'), "", first.version, InProcess())
    kept, added = policies.active_policy().logos[0].examples
    assert kept == first.logos[0].examples[0] != added


def test_a_stale_draft_does_not_undo_a_newer_version():
    drafts.publish('name = "theirs"', "", 0, InProcess())
    with pytest.raises(Refusal, match="conflict: Version 1 was published"):
        drafts.publish('name = "mine"', "", 0, InProcess())


def test_a_replay_lists_what_the_draft_changes_and_what_it_cannot_tell():
    def scored(value, verdict):
        score = Score(detector="spam", origin="text", category="spam", value=value)
        return judged(value, verdict, scores=[score])

    # Both verdicts come from some earlier policy.
    _, changed = scored(0.1, "block"), scored(0.7, "allow")
    in_force = policies.publish("[thresholds]\nspam = { review = 0.6, block = 0.97 }\n")
    assert drafts.replay(drafts.with_source().source, 100).changed == 0
    source = "[thresholds]\nspam = { block = 0.65 }\n"
    found = drafts.replay(source, 100)
    assert (found.replayed, found.not_replayed) == (2, [])
    assert [(c.task_id, c.before, c.after) for c in found.changes] == [(changed, "review", "block")]
    assert drafts.replay(f'{source}{WORDS}category = "spam"', 1).not_replayed == ["keywords"]
    assert policies.active_policy().version == in_force.version


@pytest.mark.parametrize(
    ("when", "advice"),
    [
        ("language == 'FR'", ["Write 'fr'"]),
        ("language in ['de', 'zh-CN', 'german']", ["Write 'zh'", "Write a code such as 'de'"]),
        ("language != 'de' && has(context.language) && context.language == 'DE'", []),
    ],
)
def test_a_language_that_no_text_has_gets_a_warning(when, advice):
    source = f'[[rules]]\nname = "a"\nverdict = "block"\nwhen = "{when}"'
    found = drafts.check(source, InProcess())
    assert [(one.line, one.message.rpartition(". ")[2]) for one in found] == [
        (4, a) for a in advice
    ]
