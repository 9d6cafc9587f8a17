from contextlib import ExitStack

import pytest

from harness import flight_sql, processes
from harness.pair import write_files
from harness.watched import watched


@pytest.fixture
def serve(cluster, tmp_path):
    """Starts servers on the shared workers. Each has a view `t` over files in `data`, which
    its clients may read. They may write in `out`."""
    with processes.plain() as plain:
        pattern = write_files(plain, "FROM range(6000) AS r(i)", tmp_path / "data", 3)
    (tmp_path / "out").mkdir()

    def start(*options, init="", **popen):
        script = tmp_path / "init.sql"
        script.write_text(
            f"SET scoter_min_task_bytes = 0; CREATE VIEW t AS FROM '{pattern}'; {init}"
        )
        workers = ",".join(worker.address for worker in cluster)
        if "--unconfined" not in options:
            options = (*options, "--allow", tmp_path / "data", "--allow-write", tmp_path / "out")
        server = watched("-w", workers, "--init", script, *options, role="serve", **popen)
        return stack.enter_context(server)

    with ExitStack() as stack:
        yield start


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def client(server):
    with flight_sql.connect(server.address) as connected:
        yield connected
