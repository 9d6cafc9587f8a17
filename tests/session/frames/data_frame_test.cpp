#include <fstream>

#include "harness/session_fixture.hpp"

namespace scoter {
namespace {

using Frames = SessionFixture;

TEST_F(Frames, TakeOnlyQueries) {
  for (const char* sql : {"DROP VIEW a", "SET threads = 1", "INSERT INTO a FROM a", "BEGIN",
                          "EXPLAIN ANALYZE DROP VIEW a"}) {
    EXPECT_THAT(error_of([&] { session_.sql(sql); }), HasSubstr("Session::execute")) << sql;
  }
  EXPECT_THAT(error_of([&] { session_.sql("FROM a; DROP VIEW a"); }), HasSubstr("found 2"));
  EXPECT_THAT(error_of([&] { session_.sql("SELECT $1"); }), HasSubstr("parameters"));
  EXPECT_THAT(error_of([&] { session_.sql("SELECT absent FROM a"); }), HasSubstr("Binder Error"));
  expect_same("FROM a");
}

TEST_F(Frames, KnowTheirColumnsAndRunOnlyWhenAsked) {
  const auto frame = session_.sql("SELECT id, error('ran ' || s)::DATE AS day FROM a");
  EXPECT_THAT(frame.names(), ElementsAre("id", "day"));
  EXPECT_THAT(frame.types(), ElementsAre(LogicalTypeId::BIGINT, LogicalTypeId::DATE));
  EXPECT_THAT(error_of([&] { frame.collect(); }), HasSubstr("ran t"));
}

TEST_F(Frames, RunEveryKindOfQuery) {
  expect_same("PIVOT a ON s USING sum(id) GROUP BY g");
  expect_same("SELECT NULL AS nothing, id, id, list_transform([k], lambda x: x + g) FROM a");
  expect_same("SELECT (SELECT max(b.id) FROM b WHERE b.k < a.k), k IN (SELECT k FROM b) FROM a");
  expect_same(
      "WITH RECURSIVE r(n) AS (SELECT min(k) FROM b UNION SELECT n + 1 FROM r WHERE n < 20) FROM "
      "r");
  expect_same(
      "SELECT x, quantile_disc(id, [0.1, 0.9]), rank() OVER (ORDER BY x) FROM a, range(g) AS r(x) "
      "GROUP BY x");
  expect_same("FROM b, unnest(['p', 'q']) WITH ORDINALITY");
  for (const char* sql :
       {"DESCRIBE a", "SHOW TABLES", "SELECT column_name, max FROM (SUMMARIZE b)"}) {
    EXPECT_EQ(rows_of(session_.sql(sql).collect()), rows_of(plain_.execute(sql)));
  }
}

TEST_F(Frames, RunTpcDs) {
  const char* data = std::getenv("SCOTER_TPCDS");  // NOLINT(concurrency-mt-unsafe): only read
  ASSERT_NE(data, nullptr);
  for (const auto& file : std::filesystem::directory_iterator(data)) {
    if (file.path().extension() != ".parquet") continue;
    session_.execute(std::format("CREATE VIEW {} AS FROM '{}'", file.path().stem().string(),
                                 file.path().string()));
  }
  session_.execute("SET scoter_workers = ''; SET threads = 1");
  size_t queries = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(std::filesystem::path(data) / "queries")) {
    std::ifstream text(file.path());
    const std::string sql(std::istreambuf_iterator<char>(text), {});
    EXPECT_EQ(rows_of(session_.sql(sql).collect()), rows_of(session_.execute(sql))) << file.path();
    ++queries;
  }
  EXPECT_EQ(queries, 99);
}

TEST_F(Frames, KeepTheirViewsAndMacros) {
  session_.execute(R"(CREATE SCHEMA other; CREATE MACRO scaled(x) AS x * 2; SET VARIABLE extra = 1;
      CREATE MACRO few(n) AS TABLE FROM b WHERE id < n; CREATE TYPE mood AS ENUM ('ok');
      CREATE VIEW other.v AS SELECT scaled(id) + getvariable('extra') AS x FROM few(3))");
  const auto frame = session_.sql("SELECT sum(x), 'ok'::mood, current_schema() FROM other.v");
  session_.execute(R"(CREATE OR REPLACE MACRO scaled(x) AS 0; DROP MACRO TABLE few; DROP TYPE mood;
      CREATE OR REPLACE VIEW other.v AS SELECT 5 AS x; DROP VIEW b; SET VARIABLE extra = 9; USE other)");
  EXPECT_THAT(rows_of(frame.collect()), ElementsAre("9 ok main"));
  EXPECT_THAT(rows_of(frame.collect()), ElementsAre("9 ok main"));
}

TEST_F(Frames, KeepTheirSettingsRulesAndWorkers) {
  session_.execute("SET GLOBAL TimeZone = 'Asia/Tokyo'; SET scoter_stage_tasks = 4");
  const auto frame = session_.sql(
      "SELECT max(hour(to_timestamp(id))), max(list_sort([id, -1])), max(id / 2) FROM b");
  session_.execute(
      R"(SET GLOBAL TimeZone = 'UTC'; SET GLOBAL default_order = 'desc'; SET integer_division = true;
      SET scoter_stage_tasks = 2; SET scoter_workers = '')");
  session_.rules().replace("split_aggregate", [](const Plan&, const Snapshot&) { return Plan(); });
  EXPECT_THAT(rows_of(frame.collect()), ElementsAre("9 [-1, 199] 99.5"));
  EXPECT_THAT(task_counts(), ElementsAre("4"));
  EXPECT_THAT(rows_of(session_.sql("SELECT 7 / 2, list_sort([1, 2])").collect()),
              ElementsAre("3 [2, 1]"));
}

TEST_F(Frames, AreUntouchedByChangesWhileTheyArePlanned) {
  session_.rules().insert_before(
      "inline_single_reader", "meddler", [&](const Plan& plan, const Snapshot&) {
        session_.execute(
            "SET GLOBAL default_order = 'desc'; SET GLOBAL TimeZone = 'Asia/Tokyo'; DROP VIEW b");
        session_.rules().remove("split_aggregate");
        return plan;
      });
  session_.execute("SET GLOBAL TimeZone = 'UTC'");
  const auto frame =
      session_.sql("SELECT max(hour(to_timestamp(id))), max(list_sort([id, -1])) FROM b");
  EXPECT_THAT(rows_of(frame.collect()), ElementsAre("0 [-1, 199]"));
  EXPECT_THAT(rows_of(session_.execute("SELECT rows_in FROM scoter_tasks() WHERE stage = 0")),
              ElementsAre("3"));
}

TEST_F(Frames, HaveOneStartTime) {
  duckdb::timestamp_t planned{0};
  session_.rules().insert_before("enforce", "clock",
                                 [&](const Plan& plan, const Snapshot& snapshot) {
                                   planned = snapshot.start_time;
                                   return plan;
                                 });
  // The optimizer folds the first, workers compute the second, and the head the third.
  session_.execute(
      "CREATE MACRO unfolded(n) AS list_transform([n], lambda x: epoch_us(now()) + x)[1] - n");
  const auto frame = session_.sql(
      "SELECT epoch_us(now()), min(unfolded(id)), max(unfolded(id)), unfolded(count(*)) FROM a");
  const auto made = duckdb::Timestamp::GetCurrentTimestamp();
  const Rows first = rows_of(frame.collect());
  EXPECT_LE(planned, made);
  EXPECT_THAT(first, ElementsAre(std::format("{0} {0} {0} {0}", planned.value)));
  EXPECT_EQ(rows_of(frame.collect()), first);
}

TEST_F(Frames, ReadTablesAsTheyAreNow) {
  session_.execute("CREATE TABLE t (k INT); CREATE TEMP TABLE scratch (k INT)");
  const auto frame = session_.sql(
      "SELECT count(DISTINCT k) FROM b JOIN (FROM t UNION ALL FROM scratch) USING (k)");
  session_.execute("INSERT INTO t VALUES (10); INSERT INTO scratch VALUES (11)");
  EXPECT_THAT(rows_of(frame.collect()), ElementsAre("2"));
  session_.execute(
      "SET scoter_stage_tasks = 5; BEGIN; INSERT INTO t VALUES (12); INSERT INTO scratch VALUES "
      "(13)");
  const Rows start =
      rows_of(session_.execute("SELECT now(), current_setting('scoter_stage_tasks')"));
  EXPECT_THAT(rows_of(frame.collect()), ElementsAre("4"));
  EXPECT_EQ(task_counts().back(), "3");
  EXPECT_EQ(rows_of(session_.execute("SELECT now(), current_setting('scoter_stage_tasks')")),
            start);
  session_.execute("ROLLBACK");
  EXPECT_THAT(rows_of(frame.collect()), ElementsAre("2"));
}

TEST_F(Frames, SayWhenATableIsGone) {
  for (const char* change :
       {"DROP TABLE other.t", "CREATE OR REPLACE TABLE other.t (i TEXT)", "DETACH other",
        "ALTER TABLE other.t DROP i", "DROP TABLE other.t; CREATE VIEW other.t AS SELECT 1"}) {
    session_.execute(
        "DETACH DATABASE IF EXISTS other; ATTACH ':memory:' AS other; CREATE TABLE other.t (i INT, "
        "j INT)");
    const auto frame = session_.sql("FROM other.t");
    session_.execute(change);
    EXPECT_THAT(error_of([&] { frame.collect(); }),
                HasSubstr("other.main.t under this DataFrame is gone"))
        << change;
  }
}

TEST_F(Frames, ReadFilesAsTheyAreNowUnlessTheirColumnsChanged) {
  for (const char* name : {"f.parquet", "f.csv", "f.json"}) {
    const auto write = [&](const char* columns) {
      plain_.execute(std::format("COPY (SELECT {}) TO '{}'", columns, path_of(name)));
    };
    write("1 AS x, 2 AS y");
    const auto frame = session_.sql(std::format("SELECT q FROM '{}' AS t(p, q)", path_of(name)));
    write("3 AS x, unnest([4, 50]) AS y");
    EXPECT_THAT(rows_of(frame.collect()), ElementsAre("4", "50"));
    for (const char* other : {"1 AS y, 2 AS x", "1 AS x", "1 AS x, 'text' AS y"}) {
      write(other);
      EXPECT_THAT(error_of([&] { frame.collect(); }), HasSubstr("has other columns"))
          << name << other;
    }
  }
}

TEST(Frame, OutlivesItsSessionAndDatabase) {
  const auto frame = [] {
    duckdb::DuckDB database(nullptr);
    duckdb::Connection(database).Query("CREATE TABLE t AS SELECT 7");
    const Session first(database);
    return Session(database).sql("FROM t");
  }();
  EXPECT_THAT(rows_of(frame.collect()), ElementsAre("7"));
}

TEST_F(Frames, SeeATransactionThatAFailedScriptLeftOpen) {
  session_.execute("CREATE TABLE t (i INT)");
  EXPECT_THAT(error_of([&] { session_.execute("BEGIN; INSERT INTO t VALUES (1); FROM absent"); }),
              HasSubstr("absent"));
  EXPECT_THAT(rows_of(session_.sql("FROM t").collect()), ElementsAre("1"));
}

}  // namespace
}  // namespace scoter
