"""Ray Data, which also sums each batch, as its own aggregation would add a shuffle."""

import logging
from pathlib import Path

import ray
import ray.data
from mapping import FILES, FUNCTION, report


def run() -> float:
    function = FUNCTION
    rows = ray.data.read_parquet(str(Path(FILES).parent)).select_columns(["x", "y"])
    sums = rows.map_batches(lambda batch: {"z": [function(batch["x"], batch["y"]).sum()]})
    return float(sum(row["z"] for row in sums.take_all()))


ray.init(
    "local", num_cpus=2, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR
)
logging.getLogger("ray.data").setLevel(logging.ERROR)
report(run)
