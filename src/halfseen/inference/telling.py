"""Which steps to report from each pass over a camera's latest footage, so that they join up and none comes twice."""

import pandas as pd

Key = str  # a person, or "" for the scene


class StepTeller:
    """A later pass may move a boundary that was already told. The told one stands."""

    def __init__(self, settled_s: float) -> None:
        """A step is told once it ended `settled_s` ago."""
        self._settled_s = settled_s
        self._told: dict[Key, tuple[float, str]] = {}  # the end and label of each person's latest step
        self._going: dict[tuple[Key, str], tuple[float, float]] = {}  # by person and label: the earliest untold span

    def new(self, found: pd.DataFrame, edge_s: float, now_s: float) -> pd.DataFrame:
        """The rows to tell.

        Args:
            found: The steps in the latest footage, timed from the first picture.
            edge_s: A step that begins before this may have begun before that footage did.
            now_s: When that footage ends; or infinity, if no more will come.
        """
        going: dict[tuple[Key, str], tuple[float, float]] = {}
        rows = []
        for row in found.sort_values("start").to_dict("records"):
            person = "" if pd.isna(row["person"]) else str(row["person"])
            key = person, row["label"]
            start_s = row["start"]
            if start_s < edge_s and key in self._going and self._going[key][1] > start_s:
                start_s = min(start_s, self._going[key][0])  # a slow step outlasts the window
            told_s, told_label = self._told.get(person, (-float("inf"), ""))
            if row["end"] <= told_s:
                continue
            if row["label"] == told_label and (start_s + row["end"]) / 2 < told_s:  # the told one, grown longer
                continue
            if row["end"] > now_s - self._settled_s:
                going.setdefault(key, (start_s, row["end"]))
                continue
            follows = start_s < told_s + self._settled_s
            rows.append({**row, "start": told_s if follows else start_s})
            self._told[person] = row["end"], row["label"]
        self._going = going
        return pd.DataFrame(rows, columns=found.columns)
