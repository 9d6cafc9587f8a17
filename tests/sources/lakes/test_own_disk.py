"""A worker's files count only if the head sees them."""

import duckdb
import pytest

from harness import lakes, processes


def test_worker_with_a_disk_of_its_own(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    own_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    own_disk += [f'mount -t tmpfs none {data} && mkdir -p {data}/main/t && exec "$@"', "sh"]
    with processes.worker(prefix=own_disk) as worker, processes.head([worker]) as head:
        lakes.ducklake(tmp_path / "lake.db", data).attach(head)
        head.execute(f"COPY (FROM range(9999)) TO '{tmp_path}/r.parquet'")
        head.execute("CREATE TABLE lake.t (i BIGINT)")
        with pytest.raises(duckdb.IOException, match=r"The head can't see .* which a worker wrote"):
            head.execute(f"INSERT INTO lake.t FROM '{tmp_path}/r.parquet'")
        assert head.execute("FROM lake.t").fetchall() == []
