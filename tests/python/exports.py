"""Loads each export in a folder with the tool that its users use, and prints what each tool saw as JSON."""

import json
import os
import sys
from pathlib import Path

folder = Path(sys.argv[1]).resolve()
os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HOME=str(folder / "cache"))
os.environ.update(CROISSANT_CACHE=str(folder / "cache"), HF_DATASETS_DISABLE_PROGRESS_BARS="1")

import datasets  # noqa: E402
import duckdb  # noqa: E402
import mlcroissant  # noqa: E402
import pandas  # noqa: E402
import rdflib  # noqa: E402
from huggingface_hub import DatasetCard  # noqa: E402

TABLES = ["claims", "raw", "rejected", "replies"]
CLAIMS = """
    SELECT ?id ?text (SUM(?freq) AS ?sum) WHERE {
        ?claim a fw:Claim; fw:id ?id; fw:statement ?text; fw:concept/skos:prefLabel [];
            prov:wasDerivedFrom/fw:freq ?freq
    } GROUP BY ?id ?text
"""
CONFLICTS = "SELECT ?a ?b WHERE { ?one fw:conflictsWith ?other; fw:id ?a. ?other fw:id ?b }"
IN_ASIA = "SELECT DISTINCT ?name WHERE { [] fw:culture [ skos:prefLabel ?name; skos:broader+/skos:prefLabel 'Asia' ] }"


def brief(claim_id: str, text: str, freqs: list[int]) -> tuple[str, tuple[str, int]]:
    return claim_id, (text, sum(freqs))


def briefs(rows: list[dict]) -> dict[str, tuple[str, int]]:
    """Each claim's sentence, and the sum over its members."""
    return dict(brief(row["id"], row["assertion"], [member["freq"] for member in row["cluster"]]) for row in rows)


def load(kind: str, name: str) -> datasets.Dataset:
    return datasets.load_dataset(kind, data_files=str(folder / name), split="train")


sql = duckdb.connect(config={"autoinstall_known_extensions": False})
sheet = pandas.read_csv(folder / "claims.csv")
sheet["cluster"] = sheet["cluster"].map(json.loads)
graph = rdflib.Graph().parse(folder / "claims.ttl")
croissant = mlcroissant.Dataset(folder / "hub" / "croissant.json")
nested = "SELECT id, assertion, list_transform(cluster, lambda member: member.freq) FROM read_parquet(?)"

seen = {
    "claims": {
        "datasets hub": briefs(datasets.load_dataset(str(folder / "hub"), split="train").to_list()),
        "datasets jsonl": briefs(load("json", "claims.jsonl").to_list()),
        "pandas parquet": briefs(pandas.read_parquet(folder / "claims.parquet").to_dict("records")),
        "pandas csv": briefs(sheet.to_dict("records")),
        "duckdb parquet": dict(brief(*row) for row in sql.execute(nested, [str(folder / "claims.parquet")]).fetchall()),
        "rdflib": dict(brief(str(name), str(text), [int(freq)]) for name, text, freq in graph.query(CLAIMS)),
        "mlcroissant": dict(
            brief(
                row["claims/id"].decode(),
                row["claims/assertion"].decode(),
                [member["claims/cluster/freq"] for member in row["claims/cluster"]],
            )
            for row in croissant.records("claims")
        ),
    },
    "rows": {
        table: [
            len(pandas.read_json(folder / f"{table}.jsonl", lines=True)),
            len(pandas.read_csv(folder / f"{table}.csv")),
            len(pandas.read_parquet(folder / f"{table}.parquet")),
            len(sql.read_csv(str(folder / f"{table}.csv"))),
            len(sql.read_parquet(str(folder / f"{table}.parquet"))),
        ]
        for table in TABLES
    },
    "hub raw": [
        len(datasets.load_dataset(str(folder / "hub"), "raw", split="train")),
        sum(1 for _ in croissant.records("raw")),
    ],
    "types": {
        name: str(kind)
        for table in ["claims", "replies"]
        for rows in [sql.read_parquet(str(folder / f"{table}.parquet"))]
        for name, kind in zip(rows.columns, rows.types, strict=True)
    },
    "conflicts": sorted([str(a), str(b)] for a, b in graph.query(CONFLICTS)),
    "in asia": sorted(str(name) for (name,) in graph.query(IN_ASIA)),
    "card": DatasetCard.load(folder / "hub" / "README.md").data.to_dict(),
    "answers": [row[-1]["content"] for row in load("json", "chat.jsonl")["messages"]],
    "questions": load("json", "mcq.jsonl").to_list(),
}
print(json.dumps(seen))
