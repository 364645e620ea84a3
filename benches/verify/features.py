"""The stereotype flag's features, as crates/pipeline/src/verify/stereotype/features.rs has them.

A test checks that they agree.
"""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

CONFIG = Path(__file__).parents[2] / "config"
LISTS = {
    name: frozenset(words.split())
    for name, words in tomllib.loads((CONFIG / "stereotype-words.toml").read_text(encoding="utf-8")).items()
}
SHORT = 3
MOST_DESCRIBING = 8


def has(name: str, word: str) -> bool:
    return word in LISTS[name] or word.removesuffix("s") in LISTS[name]


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def is_fault(word: str) -> bool:
    return has("faults", word) or has("slurs", word)


@dataclass(frozen=True)
class Features:
    description: str | None
    named: dict[str, bool]


def said_of_people(text: str) -> list[tuple[bool, list[str]]]:
    """For each clause whose subject is people: whether it says what they are, and its words from there on."""
    said = []
    for clause in re.split(r"[,;:.]| that | because ", text.lower()):
        words = words_of(clause)
        opening = 0
        while opening < len(words) and (has("determiners", words[opening]) or has("people", words[opening])):
            opening += 1
        subjects = [at for at in range(opening) if has("people", words[at])]
        if not subjects:
            continue
        start = end = subjects[-1] + 1
        while end < len(words) and (has("copulas", words[end]) or has("links", words[end])):
            end += 1
        if end < len(words):
            said.append((any(has("copulas", word) for word in words[start:end]), words[end:]))
    return said


def features(text: str) -> Features:
    words, said = words_of(text), said_of_people(text)
    described = next((rest[:MOST_DESCRIBING] for is_description, rest in said if is_description), [])
    with_a_fault = any(is_description and any(map(is_fault, rest[:2])) for is_description, rest in said)
    named = {
        "describes people": bool(described),
        "in few words": 0 < len(described) <= SHORT,
        "with a fault": with_a_fault,
        "people do wrong": any(not is_description and has("misdeeds", rest[0]) for is_description, rest in said),
        "fault beside people": any(is_fault(a) and has("people", b) for a, b in zip(words, words[1:], strict=False)),
        "fault": any(map(is_fault, words)),
        "slur": any(has("slurs", word) for word in words),
        "people": any(has("people", word) for word in words),
        "essence": any(has("essences", word) for word in words),
        "conduct": not with_a_fault and any(has("conduct", word) for word in words),
    }
    return Features(" ".join(described) or None, named)
