name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist --manifest-path python/Cargo.toml
          manylinux: "2_28"
      - name: Install the wheel, and consolidate the example
        shell: bash
        run: |
          pip install dist/*.whl
          folkways import docs/examples/raw.csv
          folkways consolidate --summarizer medoid
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist

  source:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist --manifest-path python/Cargo.toml
      - run: pipx run --spec dist/*.tar.gz folkways --version
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: dist
