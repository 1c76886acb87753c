"""Results as tables for people to read, and those as Markdown, which reads well in a terminal too."""

import re
from collections.abc import Mapping

import pandas as pd


def markdown(table: pd.DataFrame) -> str:
    rows = [[re.sub(r"([\\|<\[`*])", r"\\\1", str(cell)) for cell in row] for row in (table.columns, *table.to_numpy())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def percent(values: pd.Series) -> pd.Series:
    return values.map(lambda value: "" if pd.isna(value) else f"{100 * value:.1f}")


def interval(table: pd.DataFrame) -> pd.Series:
    return (percent(table.low) + "-" + percent(table.high)).replace("-", "")


def sections(tables: Mapping[str, pd.DataFrame]) -> str:
    return "\n".join(f"## {title}\n\n{markdown(table)}\n" for title, table in tables.items())


def main_measure(table: pd.DataFrame) -> tuple[str, str]:
    """Its column and its title."""
    return ("top1", "Top-1") if "top1" in table else ("mean_mAP", "mAP")


def stress_table(table: pd.DataFrame) -> pd.DataFrame:
    column, title = main_measure(table)
    cells = table.assign(level=table.level.map("{:.0%}".format), shown=percent(table[column]))
    wide = cells.pivot(index="kind", columns="level", values="shown").loc[cells.kind.unique(), cells.level.unique()]
    return wide.fillna("").rename_axis(title).reset_index()


def accuracy_table(scores: Mapping[str, Mapping[str, float]]) -> pd.DataFrame:
    return _accuracy(pd.DataFrame(scores).T.rename_axis("method").reset_index())


def comparison_tables(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    once = table.drop_duplicates("method")
    costs = {
        "Method": once.method,
        "Parameters": once.parameters.map("{:,}".format),
        "GFLOPs": once.GFLOPs.map("{:.3g}".format),
        "Latency, ms": once.latency_ms.map("{:.3g}".format),
    }
    tables = {test: _accuracy(rows) for test, rows in table.groupby("test", sort=False)}
    return tables | {f"Cost of {'one clip' if 'top1' in table else '2304 steps'}": pd.DataFrame(costs)}


def _accuracy(rows: pd.DataFrame) -> pd.DataFrame:
    column, title = main_measure(rows)
    others = {
        "top5": "Top-5",
        **{f"mAP@{tiou}": f"@{tiou}" for tiou in (0.3, 0.5, 0.7)},
        **{f"boundary_f1@{within}": f"Boundary-F1 {within:g} s" for within in (0.5, 1.0, 2.0)},
        **{"event_f1": "Event F1", "smg_f1": "SMG F1"},
    }
    columns = {"Method": rows.method, title: percent(rows[column])}
    if rows.seed_sd.notna().any():
        columns["SD of seeds"] = percent(rows.seed_sd)
    columns |= {"95% interval": interval(rows), **{shown: percent(rows[x]) for x, shown in others.items() if x in rows}}
    if "wilcoxon_p" in rows:
        columns["Wilcoxon p"] = rows.wilcoxon_p.map(lambda p: "" if pd.isna(p) else f"{p:.3f}")
    return pd.DataFrame(columns)
