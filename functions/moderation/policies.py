"""Policies: read from TOML, checked, and published as numbered versions that never change.

The newest version applies. A rollback publishes an earlier one again, so that the history says
which policy was in force at any time.
"""

import functools
import hashlib
import io
import logging
import tomllib
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from shokado.functions.media import as_media
from shokado.functions.moderation import rules
from shokado.functions.moderation.folder import (
    add_version,
    moderation_folder,
    version_path,
    versions,
)
from shokado.specs.policies import KeywordList, Logo, Policy
from shokado.specs.refusals import Refusal
from shokado.specs.validation import describe

KIND = "policies"
DEFAULT_FILE = Path(__file__).with_name("default_policy.toml")
KEYWORDS_FILE = Path(__file__).parent / "text" / "keywords.toml"
LOGO_SIDE_PX = 400

log = logging.getLogger("shokado")


class Published(BaseModel):
    format: Literal[1] = 1
    published_at: str = ""
    note: str = ""
    source: str
    # With the built-in keywords filled in and the logos copied, so that it never changes.
    policy: Policy


def read_policy(source: str) -> Policy:
    """Check a draft. Its version is 0."""
    try:
        policy = Policy.model_validate(tomllib.loads(source) | {"version": 0})
    except ValueError as error:
        raise _invalid(describe(error)) from None
    if policy.built_in_keywords:
        replaced = {own.name for own in policy.keywords}
        shipped = (one for one in _built_in_keywords() if one.name not in replaced)
        policy = policy.model_copy(update={"keywords": (*policy.keywords, *shipped)})
    if faults := list(rules.faults(policy)):
        raise _invalid("; ".join(faults))
    return policy


def check_logos(policy: Policy, base: Path) -> None:
    for logo in policy.logos:
        for path in logo.examples:
            _example_png(logo, base / path)


def publish(source: str, base: Path | None = None, note: str = "") -> Policy:
    """Check a policy and make it the one in force. Logo paths are relative to `base`."""
    policy = read_policy(source)
    logos = tuple(_with_stored_examples(logo, base or Path.cwd()) for logo in policy.logos)
    return _add(Published(source=source, policy=policy.model_copy(update={"logos": logos})), note)


def roll_back(version: int) -> Policy:
    return _add(published(version), f"Back to version {version}")


def active_policy() -> Policy:
    """The newest version that can be read: a damaged file leaves the one before it in force."""
    for version in versions(KIND):
        try:
            return published(version).policy
        except Refusal as refusal:
            _log_once(refusal.cause)
    return published(0).policy


def history() -> list[int]:
    return [*versions(KIND), 0]


def published(version: int) -> Published:
    """Version 0 is the built-in default."""
    if version == 0:
        return _built_in()
    path = version_path(KIND, version)
    try:
        return _load(path, path.stat().st_mtime_ns, version)
    except FileNotFoundError:
        remedy = "`shokado policy history` lists the versions."
        raise Refusal("not_found", f"There is no policy version {version}.", remedy) from None
    except (OSError, ValueError) as error:
        raise _invalid(f"version {version} is damaged ({describe(error)})") from None


def logo_example(stored_name: str) -> Path:
    return moderation_folder() / "logos" / Path(stored_name).name


def _add(record: Published, note: str) -> Policy:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    stamped = record.model_copy(update={"published_at": now, "note": note})
    content = stamped.model_dump_json(indent=1, exclude={"policy": {"version"}})
    return published(add_version(KIND, content)).policy


@functools.lru_cache(maxsize=16)
def _load(path: Path, modified_ns: int, version: int) -> Published:
    record = Published.model_validate_json(path.read_bytes())
    if faults := list(rules.faults(record.policy)):
        raise ValueError("; ".join(faults))
    record.policy = record.policy.model_copy(update={"version": version})
    return record


@functools.cache
def _built_in() -> Published:
    source = DEFAULT_FILE.read_text("utf-8")
    return Published(source=source, policy=read_policy(source), note="Built in")


@functools.cache
def _built_in_keywords() -> list[KeywordList]:
    tables = tomllib.loads(KEYWORDS_FILE.read_text("utf-8"))["keywords"]
    return [KeywordList.model_validate(table) for table in tables]


def _with_stored_examples(logo: Logo, base: Path) -> Logo:
    names = []
    for path in logo.examples:
        png = _example_png(logo, base / path)
        stored = logo_example(f"{hashlib.sha256(png).hexdigest()}.png")
        if not stored.exists():
            stored.parent.mkdir(parents=True, exist_ok=True)
            stored.write_bytes(png)
        names.append(stored.name)
    return logo.model_copy(update={"examples": tuple(names)})


def _example_png(logo: Logo, path: Path) -> bytes:

    from shokado.functions.image.decode import read_picture
    from shokado.functions.models.logo_finder import can_be_found
    from shokado.functions.sniff import sniff

    try:
        media = as_media(path)
        kind = sniff(media)
        if kind.modality != "image":
            raise _invalid(f"{path.name} is not a picture")
        picture = read_picture(media, kind.format, LOGO_SIDE_PX)
    except Refusal as refusal:
        raise _invalid(f"logo {logo.name!r}: {refusal.cause.rstrip('.')}") from None
    if not can_be_found(picture):
        raise _invalid(f"logo {logo.name!r}: {path.name} has too little detail to be recognised")
    out = io.BytesIO()
    picture.pil().save(out, "PNG")
    return out.getvalue()


@functools.cache
def _log_once(cause: str) -> None:
    log.error("%s The version before it stays in force.", cause)


def _invalid(fault: str) -> Refusal:
    return Refusal(
        "invalid_policy",
        f"The policy is not valid: {fault}.",
        "Correct it and run `shokado policy check`; docs/moderation.md describes the format.",
    )
