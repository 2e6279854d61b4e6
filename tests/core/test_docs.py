"""The manual stays true: its examples run, its links lead somewhere and its tables are current."""

import re
import tomllib
from pathlib import Path
from typing import get_args

import openai
import pytest

import shokado
from shokado.specs.refusals import Code
from shokado.specs.settings import Settings
from shokado.specs.settings.reference import settings_page
from tests.support.samples import pdf, saved, sign

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def test_the_settings_page_is_current():
    assert (ROOT / "docs/settings.md").read_text("utf-8") == settings_page(), "run `make format`"


def test_every_refusal_code_is_explained():
    text = (ROOT / "docs/errors.md").read_text("utf-8")
    assert [code for code in get_args(Code) if f"`{code}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", ["README.md", "docs/targets.md", "docs/api.md", "docs/models.md"])
def test_python_examples_run(page, server, tmp_path, monkeypatch):
    (tmp_path / "photo.jpg").write_bytes(saved(sign("Open", size=(1600, 1200))))
    (tmp_path / "lease.pdf").write_bytes(pdf(["The deposit is 850 euros."]))
    monkeypatch.chdir(tmp_path)
    # The server has these models loaded already.
    for verb in ("ask", "search", "moderate"):
        monkeypatch.setattr(shokado, verb, getattr(shokado.Client(server.url), verb))
    assert blocks(page, "python")
    for example in blocks(page, "python"):
        exec(example, {"shokado": shokado, "openai": openai, "url": server.url})


def test_toml_examples_are_accepted(tmp_path, configure):
    [models], [contract], [rules] = (
        blocks(f"docs/{name}.md", "toml") for name in ("models", "targets", "errors")
    )
    assert Settings(**tomllib.loads(models)).models["qwen"].max_tokens == 8000
    (tmp_path / "claude-4.7.toml").write_text(contract)
    (tmp_path / "rules").write_text(rules)
    configure(targets_dir=tmp_path, rules_file=tmp_path / "rules")
    with pytest.raises(shokado.Refusal, match="original photo"):
        shokado.prepare(saved(sign("a", size=(100, 100))), "claude-4.7")
