"""What every benchmark shares: its command line, and a cache of finished cases."""

import argparse
import hashlib
import json
import sys
from collections.abc import Callable
from pathlib import Path

import foal
from foal.core.parallel import use_one_thread

Figures = dict[str, float]
Case = Callable[[int, argparse.Namespace], Figures]


def cache_folder() -> Path:
    """One for each state of the code, so that no figure outlives what earned it."""
    digest, here = hashlib.sha256(), Path(__file__).parent
    for folder in (here, *sorted(Path(foal.__file__).parent.iterdir())):
        for path in sorted([*folder.rglob("*.py"), *folder.rglob("*.yaml")]):
            digest.update(path.read_bytes())
    return here / "cache" / digest.hexdigest()[:12]


def main(cases: dict[str, Case], parser: argparse.ArgumentParser | None = None) -> None:
    """A case gets the seed and the options. `options.folder` is where it may keep files."""
    parser = parser or argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--json", action="store_true", help="end with one JSON object")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", action="append", choices=list(cases), help="default: all")
    parser.add_argument("--again", action="store_true", help="ignore cached figures")
    options = parser.parse_args()
    use_one_thread()

    own = {k: v for k, v in vars(options).items() if k not in ("json", "seed", "case", "again")}
    variant = hashlib.sha256(repr(own).encode()).hexdigest()[:6]
    options.folder = cache_folder() / f"{Path(sys.argv[0]).stem}-{options.seed}-{variant}"
    options.folder.mkdir(parents=True, exist_ok=True)

    figures: Figures = {}
    for name in options.case or cases:
        stored = options.folder / f"{name}.json"
        cached = stored.exists() and not options.again
        if not cached:
            stored.write_text(json.dumps(cases[name](options.seed, options)))
        found = json.loads(stored.read_text())
        print(f"{name}{' (cached)' * cached}")
        for key, value in found.items():
            print(f"  {key:<44} {value if value is None else f'{value:.4g}'}", flush=True)
        figures |= found
    if options.json:
        print(json.dumps(figures))
