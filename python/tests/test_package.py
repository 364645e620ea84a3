import asyncio
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import datasets
import nbclient
import nbformat
import pandas
import polars
import pyarrow
import pytest

import folkways

ROWS = [
    {"concept": "tipping", "culture": "Japan", "assertion": "Diners leave no tip in restaurants.", "votes": 3},
    {"concept": "tea", "culture": "Morocco", "assertion": "Hosts pour <b>mint tea</b> for guests.", "votes": None},
]
LOCAL = {"judge": "none", "summarizer": "medoid"}
TABLES = {
    "pandas": lambda: pandas.DataFrame(ROWS, index=[5, 2]),
    "polars": lambda: polars.DataFrame(ROWS),
    "arrow": lambda: pyarrow.Table.from_pylist(ROWS),
    "datasets": lambda: datasets.Dataset.from_list([{**ROWS[0], "concept": "other"}, *ROWS]).select([1, 2]),
    "dicts": lambda: iter(pandas.DataFrame(ROWS).to_dict("records")),
    "columns": lambda: pandas.DataFrame(ROWS).to_dict("list"),
}


@pytest.fixture
def made(dataset):
    dataset.add(ROWS)
    dataset.consolidate(**LOCAL)
    return dataset


@pytest.mark.parametrize("kind", TABLES)
def test_each_kind_of_table_goes_in_once(dataset, kind):
    assert [dataset.add(TABLES[kind]()).added for _ in range(2)] == [2, 0]
    assert [{name: row[name] for name in ROWS[0]} for row in dataset.claims(table="raw")] == ROWS


def test_an_edited_table_adds_only_its_new_rows_and_an_unrelated_one_adds_all(dataset):
    frame = pandas.DataFrame(ROWS).rename(columns={"assertion": "Here, what is usual?"})
    longer, other = pandas.concat([frame, frame[:1].assign(culture="Korea")]), frame.assign(culture="Peru")
    mapping = {"assertion": "Here, what is usual?", "ignore": "votes"}
    assert [dataset.add(table, map=mapping).added for table in (frame, longer, other)] == [2, 1, 2]
    assert "votes" not in dataset.claims(table="raw").column_names


def test_claims_come_out_as_each_kind_of_table_and_go_back_in(made):
    japan = made.claims(culture="Japan")
    frame = japan.to_pandas()
    assert frame[["culture_iso", "votes", "freq"]].values.tolist() == [["JPN", 3, 1]]
    assert frame.cluster[0][0]["assertion"] == ROWS[0]["assertion"]
    assert japan.to_polars()["id"][0] == japan.to_datasets()["id"][0] == frame.id[0]
    for at, table in enumerate([japan, frame, japan.to_polars()]):
        copy = folkways.Dataset(f"copy-{at}")
        assert copy.add(table).claims == 1 and list(copy.claims()) == list(japan)
    assert len(made.claims(attribute={"votes": [3, 4]}, concept=["tea", "tipping"])) == 1
    assert "&lt;b&gt;mint" in made.claims()._repr_html_() and "2 rows" in repr(made.claims())


def test_search_takes_one_text_or_many_and_follows_the_dataset(made):
    tip, nothing = made.search(["Do I tip in Osaka?", "--compiler flags"], top=1)
    assert [hit.culture for hit in tip] == ["Japan"] and nothing == [] and made.search([]) == []
    assert made.search("Do I tip in Osaka?", top=1) == tip and "no tip" in repr(tip)
    assert made.add_verdicts([{"id": tip[0].id, "verdict": "reject"}], reviewer="A").added == 1
    assert made.search("Do I tip in Osaka?") == [] and made.review_status().rejected == 1


def test_the_main_job_runs_inside_an_event_loop_and_is_refreshed_and_compared(dataset, service):
    async def main():
        return dataset.run(concepts=pandas.Series(["tea", None, "bread, flat"]), **LOCAL, **service.keywords)

    assert dataset.run(concepts=["tea"], dry_run=True, **service.keywords).requests > 0 and not service.questions
    assert asyncio.run(main()).claims == 2
    new = folkways.Dataset("second")
    new.refresh(dataset, **LOCAL, **{**service.keywords, "model": "other"})
    assert dataset.diff(new, judge="none").counts["kept"] == 2
    assert new.export("hub", format="hub", license="mit").rows == 2
    assert "# Cultural knowledge, from other" in Path("hub/README.md").read_text(encoding="utf-8")
    assert new.verify(checks=["stereotype"]).flagged == 0
    assert new.review_sheet("sheet.xlsx").rows == len(pandas.read_excel("sheet.xlsx")) == 2
    assert pickle.loads(pickle.dumps(new)).status().claims == 2


def test_errors_match_the_exit_codes_and_name_keywords(dataset, service):
    with pytest.raises(TypeError, match="Is it 'max_cost'"):
        dataset.run(maxcost=1)
    with pytest.raises(folkways.InputError, match="`map` concept=NAME"):
        dataset.add([{"topic": "tea"}])
    with pytest.raises(folkways.InputError, match="medoid"):
        dataset.consolidate(summarizer="best")
    with pytest.raises(folkways.InputError, match="culture is empty"):
        dataset.claims(culture=[])
    with pytest.raises(folkways.CapReached) as stop:
        dataset.crawl(concepts=["tea", "rice", "bread"], max_requests=2, **service.keywords)
    assert (stop.value.exit_code, stop.value.report.raw) == (3, 2)


def test_ctrl_c_keeps_every_paid_reply_and_other_threads_run_meanwhile(dataset, service):
    def interrupt():
        while len(service.questions) < 3:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    service.delay = 0.2
    keywords = {"concepts": [f"dish {at}" for at in range(40)], **service.keywords}
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        dataset.crawl(concurrency=2, **keywords)
    assert dataset.status().raw == len(service.questions) < 40
    service.delay = 0
    assert dataset.crawl(**keywords).raw == len(service.questions) == 40


def test_the_command_is_installed_and_no_table_library_is_imported(made):
    command = Path(sys.executable).with_name("folkways")
    assert json.loads(subprocess.check_output([command, "status", "--json", "-d", made]))["claims"] == 2
    assert subprocess.run([command, "import", "none.csv"]).returncode == 2
    check = "import sys, os, folkways; loaded = {'pandas', 'polars', 'datasets'} & set(sys.modules)\n"
    check += "print(loaded, os.environ['ORT_DYLIB_PATH'])"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).startswith(f"set() {sys.prefix}")


def test_the_example_notebook_runs():
    notebook = nbformat.read(Path(__file__).parents[1] / "example.ipynb", as_version=4)
    nbclient.NotebookClient(notebook).execute()
    shown = [output.data for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output]
    assert sum("Japan" in data.get("text/html", "") for data in shown) == 2
