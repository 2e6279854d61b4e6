"""`make release COMMIT=...`: records a release's public surface, and data that it wrote.

That commit's own code does the writing, through its routes and commands.
"""

import hashlib
import itertools
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.promises.releases import FOLDER, SETTINGS, source_digest
from tests.support.cluster import postgres
from tests.support.deploy import source_of
from tests.support.docs import ROOT
from tests.support.moderation import encoded, scenery
from tests.support.server import running_server
from tests.support.tasks import eventually
from tests.support.tools import program

POLICY = """name = "shop"
[thresholds]
default = { review = 0.4, block = 0.9 }
[[keywords]]
name = "rivals"
category = "spam"
words = ["example shop"]
"""
CONTRACT = """version = 1
source = "Our own model"
[image]
rule = "capped_patches"
patch_px = 32
long_side_px = 640
max_tokens = 200
[limits]
context_tokens = 8000
"""
DETECTORS = {"text_detectors": "keywords,text_prototypes", "visual_detectors": "pdq"}
# What is kept of the data folder. The rest is caches and locks.
STORED = ("records/shokado.sqlite3", "blobs", "exports", "targets", "written")


def record(commit):
    commit = _output("git", "rev-parse", "--short=7", commit, cwd=ROOT).strip()
    (out := FOLDER / commit).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        source = source_of(commit, Path(scratch, "source"))
        os.environ["PYTHONPATH"] = str(source)
        surface = _output(sys.executable, Path(__file__).with_name("surface.py"), cwd=source)
        (out / "surface.tsv").write_text(surface, "utf-8")
        ask = "import shokado.specs.services as s; print(getattr(s, 'CALL_VERSION', 1))"
        calls = int(_output(sys.executable, "-c", ask, cwd=source))
        facts = {"call_version": calls, "source_digest": source_digest(source)}
        (out / "release.json").write_text(json.dumps(facts, indent=2) + "\n")
        for name, url in (("sqlite", None), ("postgresql", postgres().new_database())):
            home = _use(Path(scratch, name), {"database_url": url} if url else {})
            if url:
                dump = _output(program("pg_dump"), "--no-owner", "--inserts", url)
                # Lines that start with a backslash are for psql, not for the server.
                lines = (line for line in dump.splitlines(True) if not line.startswith("\\"))
                (home / "written" / "dump.sql").write_text("".join(lines), "utf-8")
            with tarfile.open(out / f"{name}.tar.xz", "w:xz") as kept:
                for part in (part for part in STORED if (home / part).exists()):
                    kept.add(home / part, part, filter=_anonymous)


def _use(folder, stores):
    """Does what a user does, and notes in `written/` what the release then answered."""
    home, chosen = folder / "home", SETTINGS | DETECTORS | stores
    (written := home / "written").mkdir(parents=True)
    (home / "targets").mkdir()
    (home / "targets" / "ours.toml").write_text(CONTRACT)
    env = os.environ | {f"SHOKADO_{k.upper()}": str(v) for k, v in chosen.items()}

    def run(*arguments):
        command = [sys.executable, "-m", "shokado", *arguments]
        return _output(*command, cwd=folder, env=env | {"SHOKADO_HOME": str(home)})

    (folder / "policy.toml").write_text(POLICY)
    run("policy", "publish", "policy.toml")
    with running_server(folder, **chosen) as server:
        notes = _send_work(server.http)
        server.terminate()
        server.process.wait()
    (written / "examples.jsonl").write_text(run("examples", "export"))
    notes["bank"] = [json.loads(line) for line in run("bank", "list", "--json").splitlines()]
    if not stores:
        _tiny_embedder(folder / "tiny-embedder")
        run("export", "tiny-embedder", "--unchecked", "--task", "embed")
    (folder / "labels.csv").write_text(_spoilers())
    run("heads", "train", "labels.csv", "--credit", "Made up for a test.")
    notes["heads"] = json.loads(run("heads", "show").splitlines()[0])
    (written / "notes.json").write_text(json.dumps(notes))
    return home


def _send_work(http):
    photo, note = encoded(scenery(3).resize((320, 240)), "JPEG"), "Caution : 850 €".encode()

    def task(content=None, **fields):
        files = {"file": ("upload", content)} if content else None
        path = _json(http.post("/v1/tasks", files=files, data=fields))["task_id"]
        if fields.get("priority") != "backfill":
            eventually(lambda: _json(http.get(f"/v1/tasks/{path}"))["finished_at"], 900)
        return path

    blocked, advert = task(photo, kind="moderate"), task(kind="moderate", text="Try example shop")
    others = [
        task(photo, kind="prepare", target="ours", max_tokens="60"),
        task(note, kind="prepare", target="text"),
        task(photo, kind="prepare", target="ours", max_tokens="0"),
    ]
    queued = task(note, kind="prepare", target="text", priority="backfill")
    for which, verdict in ((blocked, "block"), (advert, "allow"), (advert, "block")):
        _json(http.post(f"/v1/tasks/{which}/review", json={"verdict": verdict, "note": "Vu ✓"}))
    paths = [f"/v1/tasks/{one}" for one in (blocked, advert, *others, queued)]
    paths += ["/v1/tasks", "/v1/reviews", "/v1/policy/versions/1"]
    stored = _json(http.post("/v1/files", files={"file": ("note.txt", note)}))
    return {
        "answers": {path: _json(http.get(path)) for path in paths},
        "file_id": stored["file_id"],
        "queued": queued,
        "blocked_digest": hashlib.sha256(photo).hexdigest(),
    }


def _spoilers():
    films = ("the film", "the series", "the novel", "episode two")
    spoilers = ("the butler did it", "the hero was a ghost", "the twin is the thief")
    remarks = ("has lovely music", "starts on Friday", "was made in Norway")
    rows = [f"At the end of {a} {b},spoiler" for a, b in itertools.product(films, spoilers)]
    rows += [f"I hear {a} {b},none" for a, b in itertools.product(films, remarks)]
    return "\n".join(["text,label", *rows])


def _tiny_embedder(folder):
    """Random weights and a vocabulary of letters, so that its export is a few kilobytes."""
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = "abcdefghijklmnopqrstuvwxyz"
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(words), num_hidden_layers=1, **sizes)).save_pretrained(
        folder
    )
    BertTokenizer({word: at for at, word in enumerate(words)}).save_pretrained(folder)


def _json(response):
    assert response.is_success, response.text
    return response.json()


def _output(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    record(sys.argv[1])
