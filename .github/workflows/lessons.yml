name: Lessons

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    if: github.event_name != 'schedule'
    strategy:
      fail-fast: false
      matrix:
        include: # Linux, with the oldest Python, is the next job
          - { os: windows-latest, python: "3.12" }
          - { os: macos-latest, python: "3.15" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install uv
      - run: uv sync --all-groups
      - run: uv run playwright install chromium
      - run: uv run pytest

  everything:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the tests run the released notebooks and docs, from the history
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/run

  newest-sdks:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - run: pip install uv
      - name: Lift the SDKs' upper bounds and the freeze date
        run: sed -i -E -e '/^exclude-newer/d' -e 's/,<[0-9.]+"/"/' pyproject.toml
      - run: uv run --all-groups pytest
