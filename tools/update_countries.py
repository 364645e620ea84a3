"""Writes config/countries.tsv from ISO 3166-1, through pycountry, and from the Unicode CLDR, through Babel.

Usage: pip install pycountry babel && python tools/update_countries.py
"""

from pathlib import Path

import babel
import pycountry

TABLE = Path(__file__).parent.parent / "config" / "countries.tsv"
HEAD = """\
# Written by tools/update_countries.py. Codes and names are ISO 3166-1's, from Debian's iso-codes (LGPL-2.1),
# and the Unicode CLDR's (Unicode License v3).
"""


def main() -> None:
    usual = babel.Locale("en").territories
    lines = []
    for country in sorted(pycountry.countries, key=lambda country: country.alpha_3):
        official = (getattr(country, field, None) for field in ("name", "official_name", "common_name"))
        names = dict.fromkeys(name for name in (*official, usual.get(country.alpha_2)) if name)
        lines.append("\t".join([country.alpha_3, *names]) + "\n")
    TABLE.write_text(HEAD + "".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
