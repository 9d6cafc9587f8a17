"""Scores orders with a model that each process loads once, and sums the scores up by customer.

usage: python batch_inference.py TPCH_FOLDER OUTPUT_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

import scoter
from scoter import call, col

data, output = (Path(word).resolve() for word in sys.argv[1:])
WEIGHTS = output / "model.npy"
COLUMNS: dict[str, pa.DataType] = {
    "order": pa.int64(),
    "customer": pa.int64(),
    "risk": pa.float64(),
}
SCORES = pa.schema(COLUMNS)


def features(orders: pa.RecordBatch | pa.Table) -> np.ndarray:
    price, days = (orders[name].to_numpy() for name in ("price", "days"))
    return np.column_stack([np.ones(len(orders)), np.log(price), days])


class Model:
    """A network of PyTorch or ONNX Runtime would go in the same two places."""

    def __init__(self) -> None:
        self.weights = np.load(WEIGHTS)

    def __call__(self, orders: pa.RecordBatch) -> pa.RecordBatch:
        risk = np.clip(features(orders) @ self.weights, 0, 1)
        return pa.record_batch([orders["order"], orders["customer"], pa.array(risk)], schema=SCORES)


session = scoter.Session(workers=4)
orders = session.read_parquet(data / "orders.parquet").select(
    col("o_orderkey").alias("order"),
    col("o_custkey").alias("customer"),
    col("o_totalprice").cast("DOUBLE").alias("price"),
    "o_orderdate - DATE '1992-01-01' AS days",
    (col("o_orderstatus") != "F").alias("is_open"),
)

# A sample is enough to fit the model, here on the head.
sample = orders.filter(col("order") % 100 == 1).to_arrow()
output.mkdir(exist_ok=True)
np.save(WEIGHTS, np.linalg.lstsq(features(sample), sample["is_open"].to_numpy().astype(float))[0])

rows = orders.map_batches(Model, schema=SCORES).write_parquet(output / "scores", mode="overwrite")
print(f"{rows} orders scored")
scores = session.read_parquet(output / "scores")
by_customer = scores.group_by("customer").aggregate(call("sum", col("risk")).alias("open_orders"))
by_customer.sort(col("open_orders").desc()).show(5)
