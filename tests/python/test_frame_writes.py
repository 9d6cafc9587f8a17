import duckdb
import pytest


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("form", ["parquet", "csv", "json"])
@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}])
def test_round_trip(session, sales, tmp_path, form, options):
    write, read = (
        getattr(sales.repartition(4, "my tag"), f"write_{form}"),
        getattr(session, f"read_{form}"),
    )
    out = tmp_path / "new" / "it's"
    assert write(out, partition_by=["my tag"], **options) == 600
    extension = form + (".gz" if options and form != "parquet" else "")
    assert names(out) == [f"my%20tag=x{n}/data_0.{extension}" for n in range(3)]
    back = read(f"{out}/*/*").select("id", "shop", "n::INT AS n", '#4 AS "my tag"').sort("id")
    assert back.to_arrow() == sales.to_arrow()


def test_one_file_for_each_partition_and_none_is_left_over(session, sales, tmp_path):
    out = tmp_path / "out"
    for count, mode in [(7, "error"), (5, "overwrite_partitions"), (2, "overwrite")]:
        sales.repartition(count).write_parquet(out, mode=mode)
        assert names(out) == [f"data_{n}.parquet" for n in range(count)]
        assert session.read_parquet(out).to_arrow() == sales.to_arrow()
    sales.write_parquet(out, mode="append")
    assert session.read_parquet(out).to_arrow().num_rows == 1200


def test_path_with_an_extension_is_one_file(sales, tmp_path):
    path = tmp_path / "one.csv"
    sales.limit(1).write_csv(path, header=False, delimiter="|")
    assert path.read_text() == "0|0|0|x0\n"
    with pytest.raises(duckdb.IOException, match="exists"):
        sales.write_csv(path)
    with pytest.raises(duckdb.InvalidInputException, match="Can't append"):
        sales.write_csv(path, mode="append")
    assert sales.write_csv(path, mode="overwrite") == 600


@pytest.mark.parametrize("workers", ["", "2"])
def test_failure_keeps_the_old_data(session, tmp_path, workers):
    session.execute(f"SET scoter_workers = '{workers}'")
    frame, out = session.sql("FROM range(5000) AS r(i)"), tmp_path / "out"
    frame.write_json(out)
    for bad, options, cause in [
        (frame.select("if(i = 4999, error('bad'), i)"), {"mode": "overwrite"}, "bad"),
        (frame, {}, "is not empty"),
        (frame, {"mode": "overwrite", "partition_by": "nope"}, 'partition by "nope"'),
        (frame, {"mode": "overwrite", "colour": "red"}, "colour"),
        (frame, {"overwrite": True}, "partition_by and mode"),
    ]:
        with pytest.raises(duckdb.Error, match=cause):
            bad.write_json(out, **options)
    assert names(out) == ["data_0.json"]
    assert session.read_json(out).to_arrow() == frame.to_arrow()


def test_link_that_leads_nowhere_outlasts_a_write_below_it(sales, tmp_path):
    link = tmp_path / "mount"
    link.symlink_to(tmp_path / "absent")
    with pytest.raises(duckdb.IOException, match="mount"):
        sales.write_parquet(link / "out")
    assert link.is_symlink()
