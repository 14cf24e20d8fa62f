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
      - run: .ci/run
      - run: make bounds

  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y gnugo
      - if: runner.os == 'macOS'
        run: brew install gnu-go
      - if: runner.os == 'Windows'
        # No package manager there has GNU Go. The other systems run the tests that need it.
        run: echo "PYTEST_ADDOPTS=-k 'not gnu_go'" >> "$GITHUB_ENV"
        shell: bash
      - run: python -m pip install --requirement requirements-dev.txt --editable .
      - run: python -m pytest --ignore tests/gtp/test_clients.py --ignore tests/web/test_browser.py  # The job above runs those.
      - run: python .ci/try_wheel.py
