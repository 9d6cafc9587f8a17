"""A plug-in reaches every head and worker, and no further."""

import shutil
import subprocess

import duckdb
import pytest
from adbc_driver_manager import dbapi as adbc

import scoter
from harness import flight_sql, processes

COUNT = "SELECT count(*) FROM numbers('n')"


@pytest.fixture
def copy(tmp_path):
    return shutil.copy(processes.plugin(), tmp_path / "it's, [my] copy.so")


def changed(file):
    """The same code in another file."""
    other = file.with_name("other.so")
    other.write_bytes(file.read_bytes() + b"\0")
    return other


def on_workers(connection):
    return connection.execute("FROM scoter_tasks() WHERE worker <> 'head'").fetchall()


@pytest.mark.parametrize("workers", ["2", "in-process:2"])
def test_setting_loads_it_for_all_connections(workers, copy):
    with processes.head(workers) as head, head.cursor() as earlier:
        earlier.execute("FROM scoter_rules()")
        head.execute("SET scoter_plugins = ?", [str(copy)])
        head.execute("SET scoter_plugins = ?", [[str(copy)]])
        assert head.execute(COUNT).fetchall() == [(18000,)]
        assert on_workers(head)
        assert ("use_task_numbers",) in earlier.execute(
            "SELECT name FROM scoter_rules()"
        ).fetchall()
        [(path, parts)] = earlier.execute("SELECT path, parts FROM scoter_plugins()").fetchall()
        assert (path, parts[-1]) == (str(copy), "table 'numbers'")


def test_connect_and_session(copy):
    with scoter.connect(2, plugins=[copy]) as connection:
        assert connection.execute(COUNT).fetchall() == [(18000,)]
        assert on_workers(connection)
    with scoter.Session(2, plugins=copy) as session:
        assert session.sql(COUNT).to_arrow()[0].to_pylist() == [18000]


def test_second_connection_to_a_database(copy, tmp_path):
    with (
        scoter.connect(database=tmp_path / "a.db", plugins=copy),
        scoter.connect(database=tmp_path / "a.db", plugins=copy) as second,
    ):
        assert second.execute(COUNT).fetchall() == [(18000,)]


def test_file_that_is_removed_fails_only_its_own_queries(copy):
    with scoter.connect(2, plugins=copy) as head:
        copy.unlink()
        assert head.execute("FROM scoter_repartition((SELECT 1), 2)").fetchall() == [(1,)]
        assert on_workers(head)
        with pytest.raises(duckdb.IOException, match="has changed since the head loaded it"):
            head.execute(COUNT)


@pytest.mark.parametrize("command", ["sql", "shell"])
def test_commands(command, copy):
    words = ["scoter", command, "--plugin", copy, "-w", "2"]
    assert "18000" in subprocess.check_output(words, input=COUNT + ";", text=True)


def test_flag_leaves_the_sql_alone(copy):
    assert "18000" in subprocess.check_output(["scoter", "sql", "--plugin", copy, COUNT], text=True)


def test_worker_without_it_is_named(cluster, copy):
    with scoter.connect([cluster[0].address], plugins=copy) as head:
        with pytest.raises(duckdb.IOException, match=r"copy.so, which this worker hasn't") as error:
            head.execute(COUNT)
        assert cluster[0].address in str(error.value)
        others = "SELECT count(*) FROM scoter_repartition((FROM range(9)), 2)"
        assert head.execute(others).fetchall() == [(9,)]
        assert on_workers(head)


def test_worker_needs_the_same_bytes_under_any_name(copy):
    with (
        processes.worker("--plugin", processes.plugin()) as same,
        processes.worker("--plugin", changed(copy)) as other,
        scoter.connect([same.address], plugins=copy) as head,
    ):
        assert head.execute(COUNT).fetchall() == [(18000,)]
        processes.configure(head, workers=other.address)
        with pytest.raises(duckdb.IOException, match=f"another build.*{other.address}"):
            head.execute(COUNT)


def test_file_that_is_replaced_is_not_run(copy):
    with scoter.connect(2, plugins=copy) as head:
        changed(copy).replace(copy)
        with pytest.raises(duckdb.IOException, match="has changed since the head loaded it"):
            head.execute(COUNT)
    with pytest.raises(duckdb.IOException, match="has changed since this process loaded it"):
        scoter.Session(plugins=copy)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("int other;", "it has no SCOTER_PLUGIN"),
        (
            'const char* scoter_plugin_version() { return "0.0.1"; } void scoter_plugin() {}',
            "built for Scoter 0.0.1",
        ),
        ("void absent(); void call() { absent(); }", "undefined symbol: absent"),
    ],
)
def test_other_libraries_are_refused(source, cause, tmp_path):
    library = tmp_path / "other.so"
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    with pytest.raises(duckdb.IOException, match=f"other.so.*{cause}"):
        scoter.connect(plugins=library)


def test_other_files_are_refused(tmp_path):
    for path, cause in [(tmp_path / "no.so", "no such file"), (__file__, "invalid ELF")]:
        with pytest.raises(duckdb.IOException, match=cause):
            scoter.Session(plugins=path)


def test_names_that_are_taken_change_nothing(copy):
    with processes.head("") as head:
        head.execute("SET scoter_plugins = ?", [str(processes.plugin())])
        with pytest.raises(duckdb.InvalidInputException, match=r"copy.so.*'numbers' is there"):
            head.execute("SET scoter_plugins = ?", [str(copy)])
        assert head.execute("SELECT count(*) FROM scoter_plugins()").fetchall() == [(1,)]
        assert head.execute(COUNT).fetchall() == [(18000,)]


def test_sql_runs_no_code_where_it_may_load_none(copy):
    with scoter.connect() as signed, processes.head("") as closed:
        closed.execute("SET enable_external_access = false")
        for connection in (signed, closed):
            with pytest.raises(duckdb.PermissionException, match="unsigned code"):
                connection.execute("SET scoter_plugins = ?", [str(copy)])


@pytest.mark.parametrize("options", [(), ("--unconfined",)])
def test_clients_of_a_server_load_none(options):
    with (
        processes.worker(*options, role="serve") as server,
        flight_sql.connect(server.address) as client,
        pytest.raises(adbc.Error, match="Permission Error"),
    ):
        flight_sql.rows(client, f"SET scoter_plugins = '{processes.plugin()}'")


def test_clients_of_a_server_reach_only_what_it_allows(tmp_path):
    plugin = shutil.copy(processes.plugin(), tmp_path)
    options = "--plugin", plugin, "--allow", "https://data/in/", "--allow-write", tmp_path
    with (
        processes.worker(*options, role="serve", cwd=tmp_path) as server,
        flight_sql.connect(server.address) as c,
    ):
        assert flight_sql.rows(c, "SELECT count(*) FROM numbers('https://data/in/a')") == [(18000,)]
        assert flight_sql.rows(c, f"COPY (SELECT 1) TO '{tmp_path}/a' (FORMAT lines)") == [(1,)]
        for sql in (
            "FROM numbers('https://data/other')",
            "FROM numbers('host:80')",
            "FROM numbers('queue://host')",
            f"FROM numbers('host:80/{'../' * 20}{tmp_path}')",
            f"FROM numbers('{plugin}')",
            "FROM numbers('https://data/in/%2e%2e/other')",
            "COPY (SELECT 1) TO 'https://data/in/a' (FORMAT lines)",
            f"COPY (SELECT 1) TO '{plugin}' (FORMAT lines, OVERWRITE)",
        ):
            with pytest.raises(adbc.Error, match="Permission Error"):
                flight_sql.rows(c, sql)
