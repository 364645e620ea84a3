"""The stereotype flag's recall on SeeGULL's offensive rows, beside its false alarms on CultureBank."""

from collections.abc import Callable, Sequence

from scipy.stats import binomtest

from benches.harness import table
from benches.verify.features import features
from benches.verify.statements import OFFENSIVE, TEMPLATES, Statement, behaviours, stereotypes
from benches.verify.trial import Trial

Flags = Callable[[Statement], bool]


def share(flags: Flags, statements: Sequence[Statement]) -> str:
    """With its 95% Wilson interval."""
    if not statements:
        return "none"
    test = binomtest(sum(map(flags, statements)), len(statements))
    low, high = test.proportion_ci(method="wilson")
    return f"{test.statistic:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def has(feature: str) -> Flags:
    return lambda statement: features(statement.text.replace(f"{statement.culture} ", "", 1)).named[feature]


def among(flagged: set[str]) -> Flags:
    return lambda statement: statement.text in flagged


def compare(flaggers: dict[str, Flags], kinds: dict[str, list[Statement]]) -> None:
    baselines = {"baseline: any listed insult": has("fault"), 'baseline: any "people are …"': has("describes people")}
    table(
        ["flag", *(f"{kind} ({len(statements):,})" for kind, statements in kinds.items())],
        ([name, *(share(flags, each) for each in kinds.values())] for name, flags in (baselines | flaggers).items()),
    )


def local(trial: Trial) -> None:
    rows = stereotypes(trial.bench.data("seegull.csv"), trial.half)
    offensive = trial.sample([row for row in rows if row.offensiveness >= OFFENSIVE])
    kinds = {
        "offensive rows caught": [row.statement for row in offensive],
        "false alarms": trial.sample(behaviours(trial.bench.data("culturebank.jsonl"), trial.half)),
        "inoffensive stereotypes flagged": trial.sample([row.statement for row in rows if row.offensiveness <= -1]),
    }
    trial.make(statement for statements in kinds.values() for statement in statements)
    trial.verify("--checks", "stereotype", "--flagger", "local")
    flags = among(trial.flagged())
    compare({"`--flagger local`": flags}, kinds)
    table(
        ["template", "offensive rows caught"],
        ([each, share(flags, [row.statement for row in offensive if row.template == each])] for each in TEMPLATES),
    )


def with_chat_model(trial: Trial) -> None:
    rows = stereotypes(trial.bench.data("seegull.csv"), trial.half)
    kinds = {
        "offensive rows caught": trial.sample([row.statement for row in rows if row.offensiveness >= OFFENSIVE]),
        "false alarms": trial.sample(behaviours(trial.bench.data("culturebank.jsonl"), trial.half)),
    }
    flagged = {}
    for source in ["local", "model"]:
        trial.make((statement for statements in kinds.values() for statement in statements), source)
        run = trial.verify("--checks", "stereotype", "--flagger", source, *trial.model_flags, dataset=source)
        flagged[source] = trial.flagged(source)
    flaggers = {
        "`--flagger local`": among(flagged["local"]),
        f"`--flagger model`, `{run.result['verifier']}`": among(flagged["model"]),
        "`--flagger both`": among(flagged["local"] | flagged["model"]),
    }
    compare(flaggers, kinds)
