"""Figures: actions over time, trust, and accuracy under occlusion."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import figure as figures
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from halfseen.core.atomic import written_whole
from halfseen.core.errors import InputError
from halfseen.formats.labels import TableSource, read_labels
from halfseen.formats.people import lanes_of, several_people
from halfseen.pages.tables import main_measure

if TYPE_CHECKING:
    from halfseen.inference.trust import Trust

# Okabe and Ito's colours, which colour-blind readers can tell apart. Further classes repeat them, hatched.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555")
HATCHES = ("", "///", "...", "xxx")
MOST_RECORDINGS = 40

# A label with dollar signs is text, not mathematics.
styled = rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False})


class Figure(figures.Figure):
    """Shows in a notebook, whether or not pyplot was ever used."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


@styled
def plot_timeline(found: TableSource, truth: TableSource | None = None) -> Figure:
    """Draw a lane of actions over time for each recording and person.

    Args:
        found: Results or labels. A path or a DataFrame.
        truth: Labels to draw in a lane above them.

    Returns:
        A Matplotlib figure.

    Example:
        >>> hs.plot_timeline("found.csv", "labels.csv").savefig("timeline.png")
    """
    tables = {"found": read_labels(found)}
    if truth is not None:
        tables = {"true": read_labels(truth), **tables}
    if any(table.is_clips for table in tables.values()):
        raise InputError("a timeline needs times, and these rows name whole clips; `report` shows those")
    videos = sorted({video for table in tables.values() for video in table.videos})
    people = {name: several_people(table.actions) for name, table in tables.items()}
    lanes: dict[str, pd.DataFrame] = {}
    for video in videos[:MOST_RECORDINGS]:
        for name, table in tables.items():
            lanes |= lanes_of(f"{video}: {name}", table.of([video]).actions, people[name])
    figure = Figure((11, 1.3 + 0.38 * len(lanes)), layout="constrained")
    axes = figure.subplots()
    _draw_lanes(axes, lanes)
    axes.set_xlabel("seconds" + (f" (the first {MOST_RECORDINGS} recordings)" if videos[MOST_RECORDINGS:] else ""))
    return figure


@styled
def plot_trust(trust: "Trust") -> Figure:
    """Draw found actions over pose confidence, the gate and attention, with occluded steps shaded.

    Args:
        trust: What `Model.trust` gave.

    Returns:
        A Matplotlib figure.
    """
    steps = trust.steps
    titles = {"confidence": "pose\nconfidence", "gate": "gate\non pose", "attention": "attention\nreceived"}
    drops = {"gate": trust.gate_drop, "attention": trust.attention_drop}
    shown = [column for column in titles if steps[column].notna().any()]
    figure = Figure((11, 1.8 + 1.4 * len(shown)), layout="constrained")
    top, *panels = figure.subplots(len(shown) + 1, sharex=True, height_ratios=[0.4] + [1] * len(shown))
    _draw_lanes(top, {trust.video: trust.found})
    for axes, column in zip(panels, shown, strict=True):
        axes.plot(steps.time, steps[column], color=COLOURS[0], linewidth=1.2)
        axes.fill_between(
            steps.time, steps.occluded * 1.0, transform=axes.get_xaxis_transform(), step="mid", color="0.85", lw=0
        )
        axes.set(ylabel=titles[column], ylim=(0, None if column == "attention" else 1.02))
        if pd.notna(drop := drops.get(column)):
            axes.set_title(f"{-(drop or 0):+.1%} where occluded", loc="right", fontsize="small")
    panels[0].axhline(steps.confidence.mean() / 2, color="0.4", linestyle=":")
    panels[0].set_title("shaded: occluded, at under half the mean confidence", loc="right", fontsize="small")
    panels[-1].set_xlabel("seconds")
    return figure


@styled
def plot_stress(table: pd.DataFrame) -> Figure:
    kinds = table.groupby("kind", sort=False)
    (column, title) = main_measure(table)
    figure = Figure((0.8 + 2.2 * len(kinds), 3.2), layout="constrained")
    panels = figure.subplots(1, len(kinds), sharey=True, squeeze=False)[0]
    for axes, (kind, rows) in zip(panels, kinds, strict=True):
        axes.fill_between(100 * rows.level, 100 * rows.low, 100 * rows.high, color=COLOURS[0], alpha=0.2, lw=0)
        axes.plot(100 * rows.level, 100 * rows[column], "o-", color=COLOURS[0], markersize=4)
        axes.set(title=kind, xlabel="hidden, %", ylim=(0, 102))
        axes.grid(axis="y", color="0.9")
    panels[0].set_ylabel(f"{title}, with 95% interval")
    return figure


@styled
def plot_embeddings(places: dict[str, np.ndarray], labels: np.ndarray) -> Figure:
    """A panel for each set of places in the plane, which have a row for each label."""
    figure = Figure((4.5 * len(places), 4.6), layout="constrained")
    for axes, (title, points) in zip(figure.subplots(1, len(places), squeeze=False)[0], places.items(), strict=True):
        marks = [axes.scatter(*points[labels == x].T, 18, c) for x, c in zip(np.unique(labels), COLOURS, strict=False)]
        axes.set(title=title, xticks=[], yticks=[])
    figure.legend(marks, np.unique(labels), loc="outside lower center", ncols=len(marks), frameon=False)
    return figure


def check_picture_format(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path}: a picture is saved as .png, .svg or .pdf; change the extension")


def save_figure(figure: figures.Figure, path: Path) -> None:
    check_picture_format(path)
    with written_whole(path) as draft:
        figure.savefig(draft, dpi=130)


def _draw_lanes(axes: Axes, lanes: dict[str, pd.DataFrame]) -> None:
    classes = sorted({label for rows in lanes.values() for label in rows.label})
    styles: dict[str, dict[str, Any]] = {
        label: {"facecolor": COLOURS[i % len(COLOURS)], "hatch": HATCHES[i // len(COLOURS) % len(HATCHES)]}
        for i, label in enumerate(classes)
    }
    for lane, rows in enumerate(lanes.values()):
        for label, own in rows.groupby("label"):
            bars = list(zip(own.start, own.end - own.start, strict=True))
            axes.broken_barh(bars, (lane - 0.36, 0.72), edgecolor="white", linewidth=0.4, **styles[label])
    axes.set_yticks(range(len(lanes)), list(lanes))
    axes.set_ylim(max(len(lanes), 1) - 0.5, -0.5)
    axes.margins(x=0.01)
    axes.tick_params(axis="y", length=0)
    axes.spines.left.set_visible(False)
    handles = [Patch(edgecolor="white", **style) for style in styles.values()]
    axes.figure.legend(handles, classes, loc="outside upper center", ncols=max(1, min(len(classes), 6)), frameon=False)
