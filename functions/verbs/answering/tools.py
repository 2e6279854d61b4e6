"""The closer look and `query`, as tools for an upstream model that did not see everything."""

import dataclasses
import json
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from shokado.functions.budget.text import cut_text, text_part
from shokado.functions.models.engines import can_call_tools
from shokado.functions.models.engines.chat import Reply, Tool, ToolCall, Turn
from shokado.functions.stores.media import Media
from shokado.functions.verbs.answering.asking import Asking
from shokado.specs.contracts import load_target
from shokado.specs.formats import TABLE_FORMATS
from shokado.specs.messages import AnyPart
from shokado.specs.options import QueryOptions
from shokado.specs.parts import TextPart
from shokado.specs.refusals import Refusal
from shokado.specs.results import Degradation, Prepared
from shokado.specs.settings import settings
from shokado.specs.validation import parse

MAX_CALLS_PER_ROUND = 4
MAX_QUERY_ROWS = 100
# A result of fewer tokens would say nothing.
MIN_RESULT_TOKENS = 64
# The options by which a caller keeps the model to a part of a file.
SCOPES = ("member", "pages", "box", "start_s", "end_s")

_FILE = {"type": "integer", "description": "Which file, from 1. Default: the first."}
_MEMBER = {"type": "string", "description": "The name of a file inside a mail or an archive."}
LOOK_CLOSER = Tool(
    "look_closer",
    "Show a part of a file in more detail: something that was left out, cut or too small to read.",
    {
        "type": "object",
        "properties": {
            "file": _FILE,
            "member": _MEMBER,
            "pages": {"type": "string", "description": "Pages, such as 3-7 or 1,4."},
            "box": {
                "type": "array",
                "items": {"type": "number"},
                "description": "A region: left, top, right and bottom, as fractions from 0 to 1.",
            },
            "start_s": {"type": "number", "description": "Start of a time range, in seconds."},
            "end_s": {"type": "number", "description": "End of a time range, in seconds."},
            "question": {"type": "string", "description": "What to search that part for."},
        },
    },
)
QUERY = Tool(
    "query",
    "Run one read-only SELECT (DuckDB) over every row of a file's tables, for exact counts, totals "
    "and look-ups. The first table is named data.",
    {
        "type": "object",
        "properties": {"sql": {"type": "string"}, "file": _FILE, "member": _MEMBER},
        "required": ["sql"],
    },
)


class _Arguments(BaseModel):
    """`prepare` and `query` check the rest."""

    model_config = ConfigDict(extra="allow")

    file: int = Field(1, ge=1)


def reply_with_tools(asking: Asking, prepared: Prepared) -> tuple[Reply, Prepared]:
    """The model's last reply, and everything that it has seen by then."""
    turns = [asking.prompt(prepared, asking.options.question)]
    tools, seen, used = _offered(asking, prepared), prepared, []
    allowance = _allowance(asking, prepared) if tools else 0
    if allowance < MIN_RESULT_TOKENS:
        return asking.reply(prepared, turns), prepared
    left, rounds = allowance, settings().ask_tool_rounds
    for done in range(rounds + 1):
        may_call = done < rounds and left >= MIN_RESULT_TOKENS
        reply = asking.reply(prepared, turns, tools, may_call)
        if not reply.calls or not may_call:
            break
        turns.append(reply.as_turn())
        # Half stays for the next round.
        room = left if done == rounds - 1 else min(left, max(left // 2, MIN_RESULT_TOKENS))
        share = room // min(len(reply.calls), MAX_CALLS_PER_ROUND)
        for at, call in enumerate(reply.calls):
            try:
                result = _run(asking, prepared, call, tools, share * (at < MAX_CALLS_PER_ROUND))
            except Refusal as refusal:
                if refusal.code == "cancelled":
                    raise
                parts: list[AnyPart] = [TextPart(text=f"{refusal.cause} {refusal.remedy}")]
            else:
                parts = result.parts() or [TextPart(text="There is nothing there.")]
                seen, left = _together(seen, result), left - result.tokens
                used.append(call.name)
            turns.append(Turn("tool", parts, call_id=call.id))
    if reply.lacked_tools:
        detail = "The model's server takes no tools, so the model could not look closer."
        prepared.degradations.append(Degradation(code="tools_refused", detail=detail, kind="note"))
    if used:
        detail = f"The model called {', '.join(used)}, which added {allowance - left:,} tokens."
        prepared.degradations.append(Degradation(code="tools_used", detail=detail, kind="note"))
    return reply, seen


def _offered(asking: Asking, prepared: Prepared) -> list[Tool]:
    if not can_call_tools(asking.entry) or not settings().ask_tool_rounds:
        return []
    tools = []
    if prepared.images or any(note.kind == "cut" for note in prepared.degradations):
        tools.append(LOOK_CLOSER)
    formats = [file.format for file in prepared.files] + [m.format for m in prepared.members]
    has_tables = prepared.tables or any(format in TABLE_FORMATS for format in formats)
    # A query reads every sheet, also those that the caller left out.
    if has_tables and asking.options.pages is None:
        tools.append(QUERY)
    return tools


def _allowance(asking: Asking, prepared: Prepared) -> int:
    """As much again as the first prompt's budget, within the setting and the model's context."""
    most = min(settings().ask_tool_tokens, asking.budget() or settings().ask_tool_tokens)
    return (asking.within_room(prepared.tokens + most) or 0) - prepared.tokens


def _run(
    asking: Asking, prepared: Prepared, call: ToolCall, tools: list[Tool], budget: int
) -> Prepared:
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        names = " or ".join(tool.name for tool in tools)
        raise Refusal("bad_request", "There is no such tool.", f"Call {names}.")
    if budget < MIN_RESULT_TOKENS // MAX_CALLS_PER_ROUND:
        raise Refusal("bad_request", "There is no room for this call.", "Use what you have.")
    file, arguments = _arguments(call, tool, len(asking.files))
    fixed = asking.options.model_dump(include=set(SCOPES), exclude_none=True)
    if fixed.keys() & {"start_s", "end_s"}:
        fixed |= {"start_s": asking.options.start_s, "end_s": asking.options.end_s}
    if tool is QUERY:
        member = fixed.get("member", arguments.get("member"))
        passage = _query(asking, asking.files[file], arguments.get("sql"), member, budget)
        empty: dict[str, Any] = {"images": [], "audio": [], "pages": []}
        result = prepared.model_copy(update=empty | {"passages": [passage]})
    else:
        alone = dataclasses.replace(asking, files=[asking.files[file]])
        result = alone.prepare(budget, policy="fit", mode=None, **arguments | fixed)
    for placed in (*result.images, *result.audio, *result.passages, *result.pages):
        placed.file = file  # type: ignore[attr-defined]
    return result


def _arguments(call: ToolCall, tool: Tool, files: int) -> tuple[int, dict[str, Any]]:
    try:
        given = json.loads(call.arguments or "{}")
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise Refusal("bad_request", "The arguments are not a JSON object.", "Call it again.")
    # Only what the schema lists: the model must not set a password, a target or a budget.
    known = tool.parameters["properties"]
    given = {
        name: value for name, value in given.items() if name in known and value not in (None, "")
    }
    if (file := parse(_Arguments, given).file) > files:
        raise Refusal("bad_request", f"There is no file {file}.", f"Name one from 1 to {files}.")
    return file - 1, {name: value for name, value in given.items() if name != "file"}


def _query(asking: Asking, media: Media, sql: object, member: str | None, budget: int) -> TextPart:
    from shokado.functions.verbs.query import query

    fields = asking.options.model_dump(include={"password", "encoding"})
    fields |= {"sql": sql, "member": member, "max_rows": MAX_QUERY_ROWS}
    result = query(media, parse(QueryOptions, fields), asking.runners)
    rows = [json.dumps(row, ensure_ascii=False) for row in (result.columns, *result.rows)]
    target, more = load_target(asking.entry.target), "\nFurther rows are not shown."
    text = "\n".join([*result.notes, *rows])
    if result.truncated or text_part(target, text).tokens > budget:
        text = cut_text(target, text, budget - text_part(target, more).tokens) + more
    return text_part(target, text, origin="profile", member=member)


def _together(seen: Prepared, more: Prepared) -> Prepared:
    lists = ("images", "audio", "passages", "pages")
    return seen.model_copy(
        update={name: getattr(seen, name) + getattr(more, name) for name in lists}
    )
