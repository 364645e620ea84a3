"""Dialogues with a norm that they keep, break or have nothing to do with."""

import random
import re
from collections import Counter
from dataclasses import dataclass, replace

from benches.harness import Row

LANGUAGES = {"American": "English", "Chinese": "Chinese"}
LABELS = {"adherence": "kept", "violation": "broken"}
SPEAKER = re.compile(r"^([^\s:：()（）\[\]][^:：()（）\[\]\n]{0,30})[:：]", re.MULTILINE)


@dataclass(frozen=True)
class Case:
    language: str
    category: str
    norm: str
    dialogue: str
    label: str

    def lines(self) -> list[str]:
        return [line for line in self.dialogue.replace("\\n", "\n").splitlines() if line.strip()]

    def speakers(self) -> list[str]:
        """The two who say the most."""
        names = Counter(name.strip() for name in SPEAKER.findall("\n".join(self.lines())))
        return [name for name, _ in names.most_common(2)]


def cases(rows: list[Row], most_lines: int | None) -> list[Case]:
    """Each run of six has every language and label once, so a smaller sample is part of a larger one."""
    chance = random.Random(0)
    given = [
        Case(LANGUAGES[row["culture"]], row["category"], row["norm"], row["dialogue"], LABELS[row["label"]])
        for row in rows
    ]
    usable = [case for case in given if case.speakers() and len(case.lines()) <= (most_lines or len(case.lines()))]
    strata = []
    for language in LANGUAGES.values():
        own = [case for case in usable if case.language == language]
        norms = [case for case in given if case.language == language]
        irrelevant = [
            replace(
                case, label="irrelevant", norm=chance.choice([n for n in norms if n.category != case.category]).norm
            )
            for case in own
        ]
        for stratum in [*([case for case in own if case.label == label] for label in LABELS.values()), irrelevant]:
            strata.append(chance.sample(stratum, len(stratum)))
    return [case for run in zip(*strata, strict=False) for case in run]
