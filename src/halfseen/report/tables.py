"""Results as Markdown tables, which read well in a terminal too."""

import re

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


def stress_page(table: pd.DataFrame) -> str:
    cells = table.assign(level=table.level.map("{:.0%}".format), mAP=percent(table.mean_mAP))
    wide = cells.pivot(index="kind", columns="level", values="mAP").loc[cells.kind.unique(), cells.level.unique()]
    return markdown(wide.fillna("").rename_axis("mAP").reset_index())


def comparison_page(table: pd.DataFrame) -> str:
    sections = []
    for test, rows in table.groupby("test", sort=False):
        columns = {
            "Method": rows.method,
            "mAP": percent(rows.mean_mAP),
            "SD of seeds": percent(rows.seed_sd),
            "95% interval": interval(rows),
            **{f"@{tiou}": percent(rows[f"mAP@{tiou}"]) for tiou in (0.3, 0.5, 0.7)},
            **{f"Boundary-F1 {within:g} s": percent(rows[f"boundary_f1@{within}"]) for within in (0.5, 1.0, 2.0)},
            "Event F1": percent(rows.event_f1),
            "SMG F1": percent(rows.smg_f1),
            "Wilcoxon p": rows.wilcoxon_p.map(lambda p: "" if pd.isna(p) else f"{p:.3f}"),
        }
        sections.append(f"## {test}\n\n{markdown(pd.DataFrame(columns))}")
    once = table.drop_duplicates("method")
    costs = {
        "Method": once.method,
        "Parameters": once.parameters.map("{:,}".format),
        "GFLOPs": once.GFLOPs.map("{:.1f}".format),
        "Latency, ms": once.latency_ms.map("{:.0f}".format),
    }
    return "\n\n".join([*sections, f"## Cost of 2304 steps\n\n{markdown(pd.DataFrame(costs))}"]) + "\n"
