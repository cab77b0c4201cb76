"""How fast the app's list of tools filters."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from measure import Row, server
from playwright.sync_api import Page, sync_playwright

PATIENCE_MS = 120_000

# Each is typed a letter at a time: many matches, a few, and none.
QUERIES = ("made_12", "runs 49", "madrigal")
TYPE_QUERIES = """async (queries) => {
  const filter = document.querySelector("#filter");
  const list = document.querySelector("#tools");
  const ranked = () => new Promise((resolve) => {
    const observer = new MutationObserver(() => list.ariaBusy === "false" && resolve(observer.disconnect()));
    observer.observe(list, { attributeFilter: ["aria-busy"] });
  });
  let spent = 0, keys = 0, waited = 0, searches = 0;
  for (const query of queries) {
    for (let length = 0; length <= query.length; length++, keys++) {
      await new Promise(requestAnimationFrame);
      const began = performance.now();
      filter.value = query.slice(0, length);
      filter.dispatchEvent(new Event("input"));
      document.body.offsetHeight;  // layout counts too
      spent += performance.now() - began;
      if (list.ariaBusy === "true") {  // the names are shown, and the host's search is still to come
        await ranked();
        document.body.offsetHeight;
        waited += performance.now() - began;
        searches++;
      }
    }
  }
  return [spent / keys / 1000, waited / searches / 1000];
}"""


@contextmanager
def blank_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(PATIENCE_MS)
        yield page


@contextmanager
def running_app(servers: dict[str, Any]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "mcp.json"
        config.write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
        command = [sys.executable, "-m", "shelf", "app", "--no-browser", "--config", str(config)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as app:
            try:
                assert app.stdout
                yield app.stdout.readline().strip()
            finally:
                app.terminate()


def filter_seconds(sizes: tuple[int, ...] = (500, 5_000), rounds: int = 7) -> dict[int, list[float]]:
    """By the number of tools: seconds from a keystroke to the page's own matches, and to the host's."""
    seconds = {}
    with blank_page() as page:
        for size in sizes:
            with running_app({"many": server(generated=size)}) as url:
                page.goto(url)
                page.locator("#tool-count", has_text=f"{size:,}").wait_for()
                page.locator("#model", has_text="offline").wait_for()  # the app has finished importing
                laps = [page.evaluate(TYPE_QUERIES, QUERIES) for _ in range(rounds)]
                seconds[size] = [statistics.median(times) for times in zip(*laps, strict=True)]
    return seconds


def rows(rounds: int) -> Iterator[Row]:
    few, many = filter_seconds(rounds=rounds).values()
    yield Row("A keystroke in the filter, 5,000 tools", many[0], "500 tools", few[0], 2)
    yield Row("From that keystroke to the host's ranking, 5,000 tools", many[1], "500 tools", few[1], 2)
