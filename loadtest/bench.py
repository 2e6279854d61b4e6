"""Run the benchmarks: `python -m loadtest.bench [image audio ...]`."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from loadtest.harness import Unavailable


def main(names: list[str]) -> None:
    found = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    print("| Benchmark | Result | Goal |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"SHOKADO_HOME": home, "SHOKADO_CACHE_BYTES": "0"}
        for name in names or found:
            try:
                for row in importlib.import_module(f"loadtest.bench_{name}").rows():
                    outcome = {None: "", True: ": met", False: ": MISSED"}[row.met]
                    print(f"| {row.name} | {row.result} | {row.goal}{outcome} |", flush=True)
            except Unavailable as reason:
                print(f"| {name} | not run: {reason} | |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
