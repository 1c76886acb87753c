"""How quickly the report of a whole shift opens and pans, in headless Chromium."""

import sys
import time

import numpy as np
import pandas as pd
from common import HALFSEEN, OUT, ROOT, show, timed

sys.path.append(str(ROOT / "tests"))
import browsing

HOURS, ACTIONS, RATE_HZ = 8, 10_000, 7.5
PAN = """async (span) => {
  const times = [];
  for (let n = 0; n < 120; n++) {
    timeline.view(n * span / 100, span);
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, n) => time - times[n]);
}"""


def long_report() -> None:
    work, rng, frames = OUT / "long-report", np.random.default_rng(0), round(HOURS * 3600 * RATE_HZ)
    work.mkdir(parents=True, exist_ok=True)
    confidence = (rng.random(frames // 30) > 0.05).repeat(30)[:, None, None] * np.ones((1, 1, 33), "f")
    keypoints = rng.random((frames, 1, 33, 2), "f")
    np.savez(work / "shift.npz", keypoints=keypoints, confidence=confidence, fps=RATE_HZ, layout="blazepose33")
    starts = np.arange(ACTIONS) * HOURS * 3600 / ACTIONS
    labels = [f"step {n % 10}" if rng.random() > 0.02 else "rework" for n in range(ACTIONS)]
    found = pd.DataFrame(
        {"video": "shift", "start": starts, "end": starts + rng.uniform(1, 2.8, ACTIONS), "label": labels}
    )
    found.to_csv(work / "found.csv", index=False)
    seconds, gigabytes = timed(
        HALFSEEN, "report", work / "found.csv", "--pose", work / "shift.npz", "-o", work / "report"
    )
    with browsing.browser() as browser:
        page, started = browser.new_page(viewport={"width": 1366, "height": 768}), time.perf_counter()
        page.goto((work / "report" / "index.html").as_uri())
        page.evaluate("new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)))")
        row = {
            "Writing, s": f"{seconds:.1f}",
            "Peak GB": f"{gigabytes:.2f}",
            "Opening, s": f"{time.perf_counter() - started:.2f}",
        }
        for name, span_s in {"7 hours": 7 * 3600, "5 minutes": 300}.items():
            row[f"Panning {name}, frames a second"] = f"{1000 / np.mean(page.evaluate(PAN, span_s)):.0f}"
    show([row])
