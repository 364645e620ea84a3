"""Tries each limit in docs/files.md, at it and one step past it, under a cap on memory and time. Linux only."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benches.harness import table
from benches.limits import files, flags, servers
from benches.limits.trial import Folkways

PARTS = {
    "files": files.trials,
    "replies": servers.replies,
    "explorer": servers.explorer,
    "mcp": servers.mcp,
    "flags": flags.trials,
}
CLAIMS = """concept,culture,assertion,cluster
tea,Iran,Tea is served black.,[]
tea,Britain,Tea is served with milk.,[]
tea,Morocco,Tea is served with mint.,[]
tea,Mongolia,Tea is served with salt.,[]
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/folkways"))
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    options = parser.parse_args()
    failures = []

    def rows(folkways: Folkways) -> Iterator[list[object]]:
        for trial in (trial for part in options.only for trial in PARTS[part](folkways)):
            seconds = max((f"{outcome.cpu_seconds:.1f}" for outcome in trial.outcomes), key=float, default="")
            yield [trial.limit, "yes" if trial.holds else "NO", seconds]
            if not trial.holds:
                said = (f"\n  exit code {outcome.code}: {outcome.printed[-200:]!r}" for outcome in trial.outcomes)
                failures.append(trial.limit + "".join(said))

    with tempfile.TemporaryDirectory() as folder:
        folkways = Folkways(options.binary.resolve(), Path(folder))
        if (imported := folkways.run("import in", CLAIMS)).code != 0:
            sys.exit(imported.printed)
        table(["limit", "holds", "most CPU seconds"], rows(folkways))
    sys.exit("\n".join(failures) or None)


main()
