"""Draws each engine's time as a multiple of Scoter's."""

from pathlib import Path

from engine import Cost
from matplotlib.figure import Figure
from matplotlib.patches import Patch

TITLES = {
    "duckdb": "DuckDB 1.5",
    "duckdb2": "DuckDB 2.0",
    "hyper": "Hyper",
    "polars": "Polars",
    "chdb": "chDB",
    "scoter": "Scoter",
    "ballista": "Ballista",
    "daft": "Daft on Ray",
    "datafusion": "datafusion-distributed",
    "spark": "Spark",
    "vane": "Vane",
}
DISTRIBUTED = "#55708c"
COLOURS = {
    "scoter": "#d9660b",
} | dict.fromkeys(["duckdb", "duckdb2", "hyper", "polars", "chdb"], "#b9bec4")


def common_seconds(costs: dict[str, Cost], others: dict[str, Cost]) -> tuple[float, float]:
    """The times of two engines for the queries that both finished."""
    both = costs.keys() & others.keys()
    return sum(costs[query].seconds for query in both), sum(others[query].seconds for query in both)


def draw(results: dict[str, dict[str, Cost]], data: str, count: int, path: Path) -> None:
    seconds = {name: common_seconds(costs, results["scoter"]) for name, costs in results.items()}
    ratios = {name: own / scoter if scoter else 0 for name, (own, scoter) in seconds.items()}
    names = sorted(ratios, key=lambda name: ratios[name] or float("inf"), reverse=True)

    def label(name: str) -> str:
        done = len(results[name])
        part = "" if done == count else f", {done} of {count} queries"
        return f"{ratios[name]:.2f}x  ({seconds[name][0]:.0f} s{part})" if done else "failed"

    figure = Figure(figsize=(8, 1 + 0.36 * len(names)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        [TITLES[name] for name in names],
        [ratios[name] for name in names],
        color=[COLOURS.get(name, DISTRIBUTED) for name in names],
    )
    axes.bar_label(bars, [label(name) for name in names], padding=4)
    suite, scale = data.split("-")
    axes.set_title(
        f"TPC-{suite[3:].upper()} at scale factor {scale}, on the same cores", loc="left"
    )
    axes.set_xlabel("time as a multiple of Scoter's, on the queries that both got right")
    kinds = {"in one process": COLOURS["duckdb"], "distributed": DISTRIBUTED}
    axes.legend([Patch(color=colour) for colour in kinds.values()], kinds, frameon=False)
    axes.margins(x=0.45)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130, metadata={"Software": None})
