"""Reads the labelled queries."""

from dataclasses import dataclass
from pathlib import Path

Topic = tuple[str, str]


@dataclass(frozen=True)
class Labelled:
    text: str
    # The concept and culture that it should find, or None if it should find nothing.
    topic: Topic | None


def lines(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line and not line.startswith("//")]


def labelled(name: str) -> list[Labelled]:
    rows = (line.split(" | ") for line in lines(Path(__file__).with_name(name)))
    return [Labelled(text, None if concept == "-" else (concept, culture)) for concept, culture, text in rows]
