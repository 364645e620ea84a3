"""Files at each limit and one step past it, and inputs that are no plain files."""

import gzip
import json
import zipfile
from collections.abc import Callable, Iterator

from benches.limits.trial import MIB, Folkways, Trial

CRAWL = "crawl --model gpt-6-luna --dry-run --rounds 1 --max-subjects 2"
IMPORT = "import in -d imported"
HEADER = "concept,culture,assertion"
RECORD = '{"concept": "tea", "culture": "Iran", "assertion": "Tea is black.", "other": '
REVIEW = "review import in --reviewer me"
NORMS = "norms discover in --model gpt-6-luna --dry-run"
NARRATIVES = "dialogue eval --model gpt-6-luna --dry-run --narratives in"


def padded(start: str, size: int) -> str:
    """Filled up with comment lines."""
    lines, rest = divmod(size - len(start), 1000)
    return start + ("# " + "x" * 997 + "\n") * lines + "\n" * rest


def nested(depth: int, opening: str, closing: str) -> str:
    return opening * depth + "1" + closing * depth


def edges() -> list[tuple[str, int, str, Callable[[int], str], str]]:
    """The limit, its value, the command, the file of a given size, and words of the refusal."""
    return [
        ("a small file", 16 * MIB, f"{CRAWL} --concepts in", lambda n: padded("tea\n", n), "16 MiB"),
        ("its lines", 2_000_000, f"{CRAWL} --concepts in", lambda n: "a\n" * n, "2000000 lines"),
        ("a transcript", 16 * MIB, NORMS, lambda n: padded("Ana: Hi.\n", n), "16 MiB"),
        ("a sheet", 256 * MIB, REVIEW, lambda n: padded("id,verdict\n", n), "256 MiB"),
        ("a line", 16 * MIB, IMPORT, lambda n: f"{HEADER},other\na,b,c,{'x' * (n - 6)}\n", "16 MiB"),
        ("a JSON record", 16 * MIB, IMPORT, lambda n: RECORD + json.dumps("x" * (n - len(RECORD) - 3)) + "}", "16 MiB"),
        ("columns", 20_000, IMPORT, lambda n: f"{HEADER}{',x' * (n - 3)}\na,b,c\n", "20000 columns"),
        ("title lines", 20, IMPORT, lambda n: "A title\n" * n + f"{HEADER}\na,b,c\n", "needs a header"),
        ("TOML nesting", 80, f"{CRAWL} --config in", lambda n: f"[body]\na = {nested(n, '[', ']')}", "recurs"),
        ("a name", 1_000, IMPORT, lambda n: f"{HEADER}\n{'é' * n},b,c\n", "1000 characters"),
        ("an assertion", 20_000, IMPORT, lambda n: f"{HEADER}\na,b,{'é' * n}\n", "20000 characters"),
        ("freq", 10**9, IMPORT, lambda n: f"{HEADER},freq\na,b,c,{n}\n", "whole number"),
        ("a narrative", 20_000, NARRATIVES, lambda n: "é" * n, "20000 characters"),
        ("a query", 20_000, 'search "$(<in)"', lambda n: ("green tea " * n)[: n - 1] + "s", "20000"),
    ]


def trials(folkways: Folkways) -> Iterator[Trial]:
    for name, limit, command, text, words in edges():
        at, past = (folkways.run(command, text(size)) for size in (limit, limit + 1))
        yield Trial(name, [at, past], at.code == 0 and past.refuses(words))

    for name, command, deep in [
        ("JSON", IMPORT, RECORD + "[" * 10**6),
        ("JSON in a cell", IMPORT, f'{HEADER},cluster\na,b,c,"[{{""a"":{"[" * 10**6}"\n'),
        ("TOML lists", f"{CRAWL} --config in", "a = " + "[" * 10**6),
        ("TOML tables", f"{CRAWL} --config in", "a = " + "{a=" * 10**6),
        ("TOML keys", f"{CRAWL} --config in", "a." * 10**6 + "a = 1"),
    ]:
        outcome = folkways.run(command, deep)
        yield Trial(f"a million levels: {name}", [outcome], outcome.refuses("in:"))

    (folkways.folder / "a.gz").write_bytes(gzip.compress(HEADER.encode()))
    with zipfile.ZipFile(folkways.folder / "a.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    for name, file, words in [
        ("endless zeros", "/dev/zero", "NUL"),
        ("an endless line", "<(yes | tr -d '\\n')", "16 MiB"),
        ("a folder", ".", "folder"),
        ("gzip", "a.gz", "archive"),
        ("xlsx", "a.xlsx", "spreadsheet"),
    ]:
        outcomes = [folkways.run(f"{command} {file}") for command in ("import", f"{CRAWL} --concepts")]
        yield Trial(name, outcomes, all(outcome.refuses(words) for outcome in outcomes))
    endless = folkways.run(f"{CRAWL} --concepts <(yes)")
    yield Trial("endless seeds", [endless], endless.refuses("2000000 lines"))
    piped = folkways.run("import <(cat in) -d piped", f"{HEADER}\na,b,c\n")
    yield Trial("a pipe", [piped], "Imported 1 raw assertion" in piped.printed)
