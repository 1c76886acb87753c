"""Headless Chromium, and a review server in a process of its own."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@contextmanager
def reviewing(*arguments):
    """Yields the process and its address."""
    command = [sys.executable, "-m", "halfseen", "review", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def place_of(page, lane, time_s):
    """Where on the timeline a moment of a lane is drawn."""
    script = (
        "([lane, t]) => ({x: (t - timeline.from) / timeline.span * timeline.width, y: timeline.lanes[lane].top + 9})"
    )
    return page.evaluate(script, [lane, time_s])
