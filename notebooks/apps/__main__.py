"""`make apps`: run each app's notebook, and put its tables and figures into its docs page."""

import argparse
import sys
from pathlib import Path

from notebooks.support import manual, runner

QUICK: dict[str, dict[str, object]] = {
    "text": {"sets": ["Film reviews"], "dimensions": [20], "draws": 1, "most": 1000},
    "kmeans": {
        "size": 15_000,
        "k": 8,
        "seeds": 1,
        "rounds": 1,
        "batch_sizes": [256, 4096],
        "budgets": [10],
        "draws": 2,
    },
    "word2vec": {"reviews": 1000, "epochs": 1, "seeds": 2, "sizes": [100, 1000], "entries": 10_000},
    "slim": {"items": 300, "rounds": 1, "large": [2000, 2000, 30_000]},
    "fbeta": {"draws": 2},
    "lookup": {"size": 3000, "queries": 1, "sets": [], "batch": 20},
    "networks": {"sets": [], "size": 400, "strays": [0.2, 1], "draws": 1},
    "intents": {"sets": ["Banking77"], "shots": [5], "draws": 1, "inboxes": [[3, 2, 2]]},
    "encoders": {"classes": 3, "size": 10, "draws": 1},
    "service": {"every": 10, "asked": 20},
}
"""Each app's notebook, and its parameters under `make apps QUICK=1`."""


def publish(name: str, results: Path) -> None:
    """Finished tables go into the app's page, and all other files into figures/apps."""
    page = next(Path("docs").glob(f"**/{name}.md"))
    for table in results.glob("*.md"):
        manual.fill(page, table.stem, table.read_text("utf-8"))
        table.unlink()
    runner.publish(results, runner.FIGURES / "apps")


def main() -> None:
    apps = ", ".join(QUICK)
    parser = argparse.ArgumentParser(prog="python -m notebooks.apps", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes, and only under build/")
    parser.add_argument("names", nargs="*", metavar="APP", help=apps)
    args = parser.parse_args()
    if unknown := set(args.names) - set(QUICK):
        parser.error(f"unknown app {', '.join(unknown)}: choose from {apps}")
    for name in args.names or QUICK:
        parameters = QUICK[name] if args.quick else {}
        staging = runner.BUILD / "apps" / name
        try:
            runner.execute({name: parameters}, runner.NOTEBOOKS / "apps", staging)
        except runner.NotebookFailed as error:
            sys.exit(f"\n{error}\nIts page is unchanged.")
        if not args.quick:
            publish(name, staging / runner.FIGURES)


if __name__ == "__main__":
    main()
