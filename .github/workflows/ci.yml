name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
      - run: PATH="$PATH:$PWD/.katago/bin" make bounds

  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      # The job "checks" runs the tests that need a browser, real clients or KataGo.
      PYTEST_ADDOPTS: >-
        --ignore-glob=*/test_clients.py --ignore-glob=*/test_browser*.py -k "not katago_program"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y gnugo
      - if: runner.os == 'macOS'
        run: brew install gnu-go
      - run: python -m pip install --requirement requirements-dev.txt --editable .
      - if: runner.os != 'Windows'
        run: python -m pytest
      - if: runner.os == 'Windows'
        # GNU Go is not installed here. Without CI set, the tests that need it are skipped.
        run: CI= python -m pytest
        shell: bash
      - run: python .ci/try_wheel.py

  lowest-versions:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      PYTEST_ADDOPTS: >-
        --ignore-glob=*/test_clients.py --ignore-glob=*/test_browser*.py -k "not katago_program"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install -y gnugo
      - run: python -m pip install --constraint requirements-dev.txt uv pytest hypothesis
      - run: >-
          uv pip install --system --only-binary :all: --resolution lowest-direct
          --all-extras --requirements pyproject.toml
      - run: python -m pip install --no-deps --editable .
      - run: python -m pytest
