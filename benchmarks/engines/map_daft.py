"""Daft on Ray, or with one more argument on the threads of a single process."""

import logging
import sys
from typing import Any

import daft
import ray
from mapping import FILES, FUNCTION, report


def run() -> float:
    compute = FUNCTION

    def mapped(x: Any, y: Any) -> Any:
        return compute(x.to_arrow().to_numpy(), y.to_arrow().to_numpy())

    function = daft.func.batch(return_dtype=daft.DataType.float64())(mapped)
    rows = daft.read_parquet(FILES).select(function(daft.col("x"), daft.col("y")).alias("z"))
    return float(rows.sum("z").to_pydict()["z"][0])


if "--alone" not in sys.argv:
    ray.init(
        "local",
        num_cpus=2,
        include_dashboard=False,
        log_to_driver=False,
        logging_level=logging.ERROR,
    )
    daft.set_runner_ray()
report(run)
