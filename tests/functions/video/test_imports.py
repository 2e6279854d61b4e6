"""A worker's threads load the readers on first use, and may do so at the same moment."""

import re
from pathlib import Path

import shokado.functions


def test_pyav_is_always_entered_at_its_top():
    """PyAV's modules import each other, so a thread that starts inside can find one half made."""
    first_imports = {
        path: found[1]
        for path in Path(shokado.functions.__path__[0]).rglob("*.py")
        if (found := re.search(r"^(?:from|import) (av\b\S*)", path.read_text(), re.MULTILINE))
    }
    assert len(first_imports) > 10
    assert [path.name for path, module in first_imports.items() if module != "av"] == []
