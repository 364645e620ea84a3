"""Time and memory as a dataset grows, with a stand-in service that answers at once."""

import json
from collections.abc import Iterator

from benches.consolidation.judge_stand_in import StandIn
from benches.harness import Row, Run, measure, table, write
from benches.verify.trial import Trial

CLAIMS = 170_000
CONCEPTS = 400


class Agreeable(StandIn):
    """Says yes, with token probabilities."""

    def answer(self, question: str) -> bytes:
        yes, no = {"token": "yes", "logprob": -0.1}, {"token": "no", "logprob": -2.4}
        tokens = [{"token": '{"answer": "', "logprob": 0}, yes | {"top_logprobs": [yes, no]}]
        rest = '", "explanation": "This is widely reported of the culture, though not everyone follows it."}'
        message = {"content": '{"answer": "yes' + rest}
        logprobs = {"content": [*tokens, {"token": rest, "logprob": 0}]}
        return json.dumps({"choices": [{"message": message, "logprobs": logprobs, "finish_reason": "stop"}]}).encode()


def assertion(number: int) -> Row:
    clan, feast = divmod(number, CONCEPTS)
    return {"concept": f"feast {feast}", "culture": f"clan {clan}", "assertion": f"Dish {number} is served first."}


def scale(trial: Trial) -> None:
    service = Agreeable(lambda _: [])
    correctness = ["--checks", "correctness", *service.flags]

    def rows(claims: int) -> Iterator[list[object]]:
        def row(name: str, run: Run) -> list[object]:
            return [f"{claims:,}", name, f"{run.seconds:.1f}", f"{run.cpu_seconds:.1f}", run.peak_mib]

        dataset = str(claims)
        raw = write(trial.bench.scratch / "raw.jsonl", map(assertion, range(claims)))
        trial.bench.consolidate(dataset, raw, "--judge", "none", "--summarizer", "medoid")
        status = [str(trial.bench.binary), "status", "--json", "--dataset", str(trial.bench.scratch / dataset)]
        yield row("baseline: `status`", measure(status))
        yield row("every check, `--dry-run`", trial.verify("--dry-run", *service.flags, dataset=dataset))
        yield row("`--checks correctness`", trial.verify(*correctness, dataset=dataset))
        yield row("the same again", trial.verify(*correctness, dataset=dataset))

    most = trial.size or CLAIMS
    header = ["claims", "command", "seconds", "CPU seconds", "peak MiB"]
    table(header, (row for claims in [most // 10, most] for row in rows(claims)))
