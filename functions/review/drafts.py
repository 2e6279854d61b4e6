"""A policy that arrives over HTTP: checked, replayed and published. It can name no path."""

import difflib
import tomllib
from collections import Counter
from collections.abc import Iterator

from pydantic import BaseModel, Field

from shokado.functions.moderation import decide, policies
from shokado.functions.moderation.fusion import active_fusion
from shokado.functions.review.policy_errors import Fault, find_faults, placed
from shokado.functions.review.subject import file_name, request_of
from shokado.functions.runtime.runners import Runners
from shokado.functions.runtime.steps import check_cancelled
from shokado.functions.stores.backends import database
from shokado.functions.stores.files import resolve_file
from shokado.functions.stores.media import Media
from shokado.functions.stores.tables import review_log
from shokado.functions.tasks.lookup import finished_results
from shokado.specs.moderation import Moderation, Verdict
from shokado.specs.policies import Policy
from shokado.specs.refusals import Refusal

MAX_CHANGES_LISTED = 100
MAX_VERSIONS_LISTED = 100


class Version(BaseModel):
    version: int
    name: str = ""
    published_at: str = Field("", description="Empty for version 0, the built-in one.")
    note: str = ""
    error: str | None = Field(None, description="Why it cannot be read.")


class VersionWithSource(Version):
    source: str


class Change(BaseModel):
    task_id: str
    before: Verdict = Field(description="Under the policy in force.")
    after: Verdict
    rule: str
    about: str = Field("", description="The file's name, or the start of the text.")
    reviewed: Verdict | None = Field(None, description="What a reviewer decided, if one has.")


class Move(BaseModel):
    before: Verdict
    after: Verdict
    tasks: int


class Replay(BaseModel):
    replayed: int
    changed: int
    moves: list[Move]
    changes: list[Change] = Field(description=f"The newest {MAX_CHANGES_LISTED}.")
    not_replayed: list[str] = Field(description="Parts of the edit that only a detector would see.")


def with_source(version: int | None = None) -> VersionWithSource:
    """By default the one in force."""
    version = policies.active_policy().version if version is None else version
    source = policies.published(version).source
    return VersionWithSource(**_summary(version).model_dump(), source=source)


def history() -> list[Version]:
    newest = policies.history()[:MAX_VERSIONS_LISTED]
    return [_summary(version) for version in dict.fromkeys([*newest, 0])]


def check(source: str, runners: Runners) -> list[Fault]:
    faults = find_faults(source)
    if any(fault.severity == "error" for fault in faults):
        return faults
    try:
        policies.check_logos(policies.read_policy(source), open_example=_example, runners=runners)
    except Refusal as refusal:
        if refusal.code != "invalid_policy":
            raise
        cause = refusal.cause.removeprefix("The policy is not valid: ").rstrip(".")
        draft = Policy.model_validate(tomllib.loads(source) | {"version": 0})
        return [*placed([cause], draft, source), *faults]
    return faults


def replay(source: str, limit: int) -> Replay:
    """Decide the newest tasks under the policy in force and under a draft. Nothing is changed."""
    draft, current = policies.read_policy(source), policies.active_policy()
    outcomes = list(decide.under_both(_past(limit), current, draft, active_fusion()))
    changed = [one for one in outcomes if one.before != one.after]
    moves = Counter((one.before, one.after) for one in changed).most_common()
    return Replay(
        replayed=len(outcomes),
        changed=len(changed),
        moves=[Move(before=before, after=after, tasks=n) for (before, after), n in moves],
        changes=[_as_change(one) for one in changed[:MAX_CHANGES_LISTED]],
        not_replayed=_detector_edits(source, draft, current),
    )


def difference(since: int, version: int) -> list[str]:
    """The lines of a unified diff, without its header."""
    old, new = (policies.published(one).source.splitlines() for one in (since, version))
    return list(difflib.unified_diff(old, new, lineterm="", n=1))[2:]


def publish(source: str, note: str, based_on: int | None, runners: Runners) -> VersionWithSource:
    if based_on not in (None, in_force := policies.active_policy().version):
        raise Refusal(
            "conflict",
            f"Version {in_force} was published while this draft of version {based_on} was open.",
            "Look at what it changed, then publish again.",
        )
    policy = policies.publish(source, note=note, open_example=_example, runners=runners)
    return with_source(policy.version)


def _summary(version: int) -> Version:
    try:
        record = policies.published(version)
    except Refusal as refusal:
        if refusal.code != "invalid_policy":
            raise
        return Version(version=version, error=refusal.cause)
    name = record.policy.name
    return Version(version=version, name=name, published_at=record.published_at, note=record.note)


def _example(name: str) -> Media:
    """A picture that a published version had under this name, or else an upload."""
    for version in policies.history():
        if _summary(version).error:
            continue
        record = policies.published(version)
        for written, stored in zip(_logos(record.source), record.policy.logos, strict=True):
            if name in (names := written["examples"]):
                return Media(data=policies.logo_example(stored.examples[names.index(name)]))
    try:
        return Media(blob=resolve_file(name, None)[0])
    except Refusal as refusal:
        if refusal.code != "not_found":
            raise
        cause = "an example is a file_id from /v1/files or one that was published, never a path"
        raise Refusal("not_found", cause, "Upload the picture.") from None


def _logos(source: str) -> list[dict[str, list[str]]]:
    return list(tomllib.loads(source).get("logos", []))


def _past(limit: int) -> Iterator[tuple[str, Moderation]]:
    for task_id, result in finished_results("moderate", limit):
        check_cancelled()
        yield task_id, Moderation.model_validate(result)


def _as_change(one: decide.Replayed) -> Change:
    change = Change(task_id=one.name, before=one.before, after=one.after, rule=one.rule)
    if review := review_log.standing(database(), one.name):
        change.reviewed = review.verdict
    try:
        request = request_of(one.name)
    except Refusal:  # It expired in the meantime.
        return change
    change.about = file_name(request) or (request.text or "")[:80]
    return change


def _detector_edits(source: str, draft: Policy, current: Policy) -> list[str]:
    tables = ("keywords", "visual", "picture_labels", "sound_labels")
    edited = [name for name in tables if getattr(draft, name) != getattr(current, name)]
    # Published logos are renamed by their content, so these are compared as they were written.
    has_new_logos = _logos(source) != _logos(policies.published(current.version).source)
    return [*edited, "logos"] if has_new_logos else edited
