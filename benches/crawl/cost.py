"""Tokens for each distinct claim, over a crawl and its consolidation, against a stand-in that says natural text."""

import json
import random
import re
from collections import Counter, defaultdict

from benches.consolidation.judge_stand_in import FORM, Finding, StandIn, Statement
from benches.crawl.inputs import ROOT, long_form, seeds
from benches.harness import Bench, Row, measure, read, table

TOKENIZER = "HuggingFaceTB/SmolLM3-3B"
CONCEPTS, CULTURES = 30, 10
# Each subject knows this many claims, and says the one of rank k with a chance in proportion to 1 / k.
STOCK = 100
OPENERS = ["People {}.", "People usually {}.", "Many people {}.", "It is common to {}."]
AROUND_A_MESSAGE = 4


class Speaker(StandIn):
    """Its claims are CultureBank's behaviours, in four wordings each, and its judge knows which are which."""

    def __init__(self, behaviours: list[str], concepts: list[str], cultures: list[str]) -> None:
        from tokenizers import Tokenizer

        super().__init__(self.group)
        self.tokenizer = Tokenizer.from_pretrained(TOKENIZER)
        chance, unused = random.Random(0), iter(behaviours)
        self.stocks: dict[str, list[Row]] = defaultdict(list)
        for side, names in (("concept", concepts[:CONCEPTS]), ("culture", cultures[:CULTURES])):
            for name in names:
                for _ in range(STOCK):
                    claim = {"concept": chance.choice(concepts), "culture": chance.choice(cultures[:60]), side: name}
                    self.stocks[name].append({**claim, "behaviour": next(unused)})
        self.claim_of: dict[str, str] = {}
        self.asked: Counter[str] = Counter()
        self.tokens: Counter[str] = Counter()

    def group(self, statements: list[Statement]) -> list[Finding]:
        members = defaultdict(list)
        for number, statement in enumerate(statements, 1):
            members[self.claim_of[statement.text]].append(number)
        return [
            Finding(members=numbers, assertion=statements[numbers[0] - 1].text if numbers[1:] else "", opposes=[])
            for numbers in members.values()
        ]

    def crawl(self, question: str, fields: list[str]) -> str:
        subject, count = question.rsplit(": ", 1)[1], int(re.findall(r"\d+", question)[0])
        self.asked[subject] += 1
        chance = random.Random(f"{subject} {self.asked[subject]}")
        order = sorted(range(STOCK), key=lambda rank: chance.expovariate(1 / (rank + 1)))
        items = []
        for claim in (self.stocks[subject][rank] for rank in order[:count]):
            said = {**claim, "assertion": chance.choice(OPENERS).format(claim["behaviour"])}
            self.claim_of[said["assertion"]] = claim["behaviour"]
            items.append({field: said[field] for field in fields})
        return json.dumps({"assertions": items})

    def respond(self, request: Row) -> bytes:
        form = request["response_format"]["json_schema"]
        if form["name"] == "assertions":
            fields = form["schema"]["properties"]["assertions"]["items"]["required"]
            reply = self.crawl(request["messages"][-1]["content"].rsplit(FORM, 1)[0], fields)
        else:
            reply = json.loads(super().respond(request))["choices"][0]["message"]["content"]
        # A service bills the schema too.
        sent = [
            *(message["content"] for message in request["messages"]),
            json.dumps(form["schema"], separators=(",", ":")),
        ]
        self.tokens[f"{form['name']} in"] += sum(len(self.tokenizer.encode(text)) + AROUND_A_MESSAGE for text in sent)
        self.tokens[f"{form['name']} out"] += len(self.tokenizer.encode(reply))
        return json.dumps({"choices": [{"message": {"content": reply}, "finish_reason": "stop"}]}).encode()


def cost(bench: Bench) -> None:
    behaviours = sorted({" ".join(row["assertion"].split()) for row in read(bench.data("culturebank.jsonl"))})
    behaviours = [text for text in behaviours if 9 <= len(text.split()) <= 20 and "." not in text]
    random.Random(0).shuffle(behaviours)
    concepts = [line.split("\t")[0] for line in (ROOT / "seeds" / "concepts.tsv").read_text("utf-8").splitlines()[1:]]
    cultures = (ROOT / "seeds" / "cultures.txt").read_text("utf-8").splitlines()
    common = [*seeds(bench, "cost", concepts[:CONCEPTS], cultures[:CULTURES]), "--rounds", "1", "--json"]
    parts = ["assertions in", "assertions out", "claims in", "claims out"]

    def row(name: str, *flags: str) -> list[object]:
        speaker, dataset = Speaker(behaviours, concepts, cultures), bench.scratch / f"cost-{name.split()[0]}"
        run = measure([bench.binary, "run", *common, *flags, *speaker.flags, "--dataset", dataset])
        members = (member for claim in read(dataset / "assertions.jsonl") for member in claim["cluster"])
        distinct = len({speaker.claim_of[member["assertion"]] for member in members})
        each = [speaker.tokens[part] / distinct for part in parts]
        return [name, run.result["raw"], distinct, *(f"{tokens:.0f}" for tokens in [*each, sum(each)])]

    table(
        [
            "prompts",
            "assertions",
            "distinct claims",
            "crawl in",
            "crawl out",
            "judge in",
            "judge out",
            "tokens a claim",
        ],
        [row("long form", *long_form(bench), "--strategy", "adaptive", "--samples", "5"), row("default")],
    )
