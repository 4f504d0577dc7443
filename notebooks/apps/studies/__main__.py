"""`make apps`: run each app's notebook, and put its tables and figures into its docs page."""

import argparse
import runpy
import sys
from pathlib import Path

from notebooks.support import manual, runner

NOTEBOOKS = runner.NOTEBOOKS / "apps"


def main() -> None:
    quick = runpy.run_path(str(NOTEBOOKS / "quick.py"))["PARAMETERS"]
    parser = argparse.ArgumentParser(prog="python -m notebooks.apps.studies", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes, and only under build/")
    parser.add_argument("names", nargs="*", metavar="APP", help=", ".join(quick))
    args = parser.parse_args()
    if unknown := set(args.names) - set(quick):
        parser.error(f"unknown app {', '.join(unknown)}: choose from {', '.join(quick)}")
    for name in args.names or quick:
        staging = runner.BUILD / "apps" / name
        try:
            runner.execute({name: quick[name] if args.quick else {}}, NOTEBOOKS, staging)
        except runner.NotebookFailed as error:
            sys.exit(f"\n{error}\nIts page is unchanged.")
        if not args.quick:
            for table in (staging / runner.FIGURES).glob("*.md"):
                manual.fill(Path("docs/apps", f"{name}.md"), table.stem, table.read_text("utf-8"))
                table.unlink()
            runner.publish(staging / runner.FIGURES, runner.FIGURES / "apps")


if __name__ == "__main__":
    main()
