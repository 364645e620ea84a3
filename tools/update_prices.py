"""Writes config/prices.csv from LiteLLM's table of prices (MIT).

Usage: python tools/update_prices.py model_prices_and_context_window.json
"""

import csv
import datetime
import json
import re
import sys
from pathlib import Path

TABLE = Path(__file__).parent.parent / "config" / "prices.csv"
# A vendor's own models are listed by name alone. A host of other vendors' models keeps its prefix.
VENDORS = ("openai", "anthropic", "gemini", "deepseek")
HOSTS = ("groq",)
NOT_FOR_TEXT = re.compile("^ft:|audio|tts|vision|search|guard|robotics|computer-use|omni|gemma")
FIELDS = ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost")


def per_million(price: float | None) -> str:
    return f"{price * 1e6:.6g}" if price else ""


def prices(source: Path) -> dict[str, list[str]]:
    rows: dict[str, list[str]] = {}
    for name, entry in json.loads(source.read_text(encoding="utf-8")).items():
        provider = entry.get("litellm_provider")
        row = [per_million(entry.get(field)) for field in FIELDS]
        is_usual = provider in VENDORS + HOSTS and entry.get("mode") == "chat" and not NOT_FOR_TEXT.search(name)
        if is_usual and row[0] and row[1]:
            rows[name if provider in HOSTS else name.removeprefix(f"{provider}/")] = row
    # Folkways finds a dated name under its family, so it needs a row only where the price differs.
    families = {name: re.sub(r"-\d{4}-\d\d-\d\d$", "", name) for name in rows}
    return {name: row for name, row in rows.items() if families[name] == name or rows.get(families[name]) != row}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rows = prices(Path(sys.argv[1]))
    with TABLE.open("w", encoding="utf-8", newline="") as out:
        out.write("model,input,output,cached_input\n")
        out.write(f"# US dollars a million tokens. Made on {datetime.date.today()} from LiteLLM's table (MIT).\n")
        out.write("# Where cached_input is blank, cached tokens are counted at the full price.\n")
        csv.writer(out, lineterminator="\n").writerows([name, *row] for name, row in sorted(rows.items()))


if __name__ == "__main__":
    main()
