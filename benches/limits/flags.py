"""Numeric flags at their limits, and every numeric flag with numbers that nobody means."""

import re
from collections.abc import Iterator

from benches.limits.servers import ITEM, completion, service
from benches.limits.trial import BAD_INPUT, Folkways, Trial

DRY = "--model gpt-6-luna --dry-run"
CRAWL = f"crawl {DRY} --concepts in"
LIMITS = [
    (CRAWL, "--samples", 10_000),
    (CRAWL, "--timeout", 86_400),
    (f"verify {DRY}", "--votes", 100),
    (f"verify {DRY}", "--other-cultures", 20),
    ("search tea", "--top", 1_000),
    (f"dialogue --file in {DRY}", "--top", 20),
    (f"dialogue --file in {DRY} --task dialogue", "--length", 40),
]
HUGE = [4_000_000_000, 2**64 - 1]
OTHER_COMMANDS = [
    ("verify", DRY),
    ("dialogue eval", f"--narratives in {DRY}"),
    ("export", "--format mcq"),
    ("review export", "$(mktemp -u -p .)"),
]


def numeric_flags(folkways: Folkways, command: str) -> list[str]:
    return re.findall(r"^ +(--[a-z-]+) <(?:N|SIZE|USD|SECONDS|T)>", folkways.run(f"{command} --help").printed, re.M)


def trials(folkways: Folkways) -> Iterator[Trial]:
    for command, flag, limit in LIMITS:
        at, past = (folkways.run(f"{command} {flag} {value}", "tea") for value in (limit, limit + 1))
        yield Trial(f"{command.split()[0]} {flag}", [at, past], at.code == 0 and past.refuses(str(limit)))

    shared = numeric_flags(folkways, "crawl")
    with service(completion(ITEM)) as model:
        for name, rest in [
            ("crawl", f"--concepts in {model} -d $(mktemp -d -p .)"),
            ("run", f"--concepts in {DRY}"),
            *OTHER_COMMANDS,
        ]:
            flags = [flag for flag in numeric_flags(folkways, name) if name in ("crawl", "run") or flag not in shared]
            plain = folkways.run(f"{name} {rest}", "tea")
            outcomes = {(flag, n): folkways.run(f"{name} {rest} {flag} {n}", "tea") for flag in flags for n in HUGE}
            failed = {flag: outcome for (flag, _), outcome in outcomes.items() if outcome.code not in (0, BAD_INPUT)}
            label = " ".join([f"{name}: {len(flags)} flags, huge", *failed])
            yield Trial(label, [plain, *(failed or outcomes).values()], plain.code == 0 and not failed)
