// Frames as pipelines: from files, through steps and partitions, to files and to Arrow.
#include <fstream>
#include <future>

#include "harness/session_fixture.hpp"

namespace scoter {
namespace {

using testing::UnorderedElementsAreArray;

class Pipelines : public SessionFixture {
 protected:
  DataFrame read(const std::string& table) {
    return session_.read_parquet({path_of(table)}, {{"hive_partitioning", Value::BOOLEAN(false)}});
  }

  void expect_rows(const DataFrame& frame, const std::string& sql) {
    EXPECT_THAT(rows_of(frame.collect()), UnorderedElementsAreArray(rows_of(plain_.execute(sql))))
        << sql;
  }

  Rows files_in(const std::string& name) {
    return rows_of(plain_.execute(
        std::format("SELECT replace(file, '{0}/', '') FROM glob('{0}/**')", path_of(name))));
  }
};

TEST_F(Pipelines, GiveWhatTheSameSqlGives) {
  const auto a = read("a");
  const auto b = session_.sql("FROM b");
  expect_rows(
      a.filter("g = 1").with_columns({{"k", "k + 1"}, {"new one", "-k"}}).select({"k", "new one"}),
      "SELECT k + 1, -k FROM a WHERE g = 1");
  expect_rows(a.join(b, {"k"}, DataFrame::How::full).aggregate({"count(*)"}, {"g"}),
              "SELECT g, count(*) FROM a FULL JOIN b USING (k) GROUP BY g");
  expect_rows(b.join_on(b, "l.id = r.k", DataFrame::How::semi),
              "FROM b WHERE id IN (SELECT k FROM b)");
  expect_rows(a.select({"k"}).union_all(b.select({"k"})).distinct(),
              "SELECT k FROM a UNION SELECT k FROM b");
  EXPECT_THAT(rows_of(b.sort({"id DESC"}).limit(2, 1).select({"id"}).collect()),
              ElementsAre("198", "197"));
  EXPECT_THAT(b.sort({"id"}).show(2),
              AllOf(HasSubstr("int64"), HasSubstr("10"), Not(HasSubstr("11"))));
  a.filter("g = 0").create_view("zeros");
  EXPECT_THAT(rows_of(session_.execute("SELECT count(*) FROM zeros")), ElementsAre("180"));
}

TEST_F(Pipelines, NestEveryKindOfQueryTwice) {
  for (const char* sql :
       {"SELECT (SELECT max(b.id) FROM b WHERE b.k < a.k), k IN (SELECT k FROM b) FROM a",
        "WITH RECURSIVE r(n) AS (SELECT min(k) FROM b UNION SELECT n + 1 FROM r WHERE n < 20) FROM "
        "r",
        "WITH x AS MATERIALIZED (FROM b) SELECT id, rank() OVER (ORDER BY k), unnest([k, 1]) FROM "
        "x EXCEPT VALUES (1, 2, 3)",
        "SELECT g, grouping(g), sum(id) FROM a GROUP BY ROLLUP (g)",
        "PIVOT a ON s USING sum(id) GROUP BY g"}) {
    const auto frame = session_.sql(sql);
    expect_rows(frame.union_all(frame), std::format("FROM ({0}) UNION ALL FROM ({0})", sql));
  }
}

TEST_F(Pipelines, PickTheFormOfEachRepartition) {
  const auto a = read("a");
  const auto check = [&](const DataFrame& frame, size_t partitions, const Rows& stages,
                         const char* shown) {
    EXPECT_EQ(frame.num_partitions(), partitions) << shown;
    EXPECT_THAT(frame.explain(), HasSubstr(shown));
    frame.collect();
    EXPECT_EQ(task_counts(), stages) << shown;
  };
  check(a.repartition(8), 8, {"3", "8"}, "Split");
  check(a.repartition(2), 2, {"3", "2"}, "coalesce");
  check(a.repartition(0), 3, {"3"}, "Scan");
  check(a.repartition(7).repartition({}, {"k"}), 7, {"3", "7"}, "Shuffle from stage 1 on k");
  const auto by_key = a.repartition(5, {"k"}).select({"k AS key", "id"});
  check(by_key.aggregate({"median(id)"}, {"key"}), 5, {"3", "5"}, "Aggregate by");
  check(by_key.join(by_key, {"key"}), 5, {"3", "3", "5"}, "Join");
  check(by_key.with_columns({{"key", "key % 2"}}).aggregate({"median(id)"}, {"key"}), 3,
        {"3", "5", "3"}, "stage 2 on");
  EXPECT_THAT(error_of([&] { a.repartition(-2); }), HasSubstr("into -2 partitions"));
  EXPECT_THAT(error_of([&] { a.repartition(2, {"nope"}).names(); }), HasSubstr("no such column"));
}

TEST_F(Pipelines, ListOnceAndRunThePlanThatCountedThePartitions) {
  int plans = 0;
  session_.rules().insert_before("enforce", "count",
                                 [&](const Plan& plan, const Snapshot&) { return ++plans, plan; });
  const auto frame = session_.read_csv({path_of("*.csv")}).repartition(4).filter("v > 0");
  const auto save = [&](const char* name) { std::ofstream(path_of(name)) << "v\n1\n"; };
  save("1.csv");
  save("2.csv");
  EXPECT_EQ(frame.num_partitions(), 4);
  save("3.csv");
  EXPECT_THAT(rows_of(frame.collect()), ElementsAre("1", "1"));
  EXPECT_EQ(plans, 1);
  EXPECT_THAT(rows_of(frame.collect()), ElementsAre("1", "1"));
}

TEST_F(Pipelines, WriteAndKeepTheOldFilesOnFailure) {
  const auto a = read("a").select({"id", "g"});
  EXPECT_EQ(a.repartition(3).write_csv(path_of("csv")), 900);
  a.repartition(2).write_csv(path_of("csv"), {.mode = WriteOptions::Mode::overwrite_partitions});
  EXPECT_THAT(error_of([&] {
                a.filter("error('bad' || id)::BOOL")
                    .write_csv(path_of("csv"), {.mode = WriteOptions::Mode::overwrite});
              }),
              HasSubstr("bad"));
  EXPECT_THAT(files_in("csv"), ElementsAre("data_0.csv", "data_1.csv"));
  expect_rows(session_.read_csv({path_of("csv")}), "SELECT id, g FROM a");
  a.repartition({}, {"g"}).write_parquet(path_of("parquet"), {.partition_by = {"g"}});
  EXPECT_EQ(files_in("parquet").size(), 5);
  expect_rows(session_.read_parquet({path_of("parquet")}), "SELECT id, g FROM a");
  a.write_json(path_of("json"), {.partition_by = {"g"}});
  expect_rows(session_.read_json({path_of("json")}), "SELECT id, g FROM a");
}

TEST_F(Pipelines, GoToArrowAndComeBack) {
  expect_rows(session_.from_arrow(read("a").to_arrow()).join(read("b"), {"k"}),
              "FROM a JOIN b USING (k)");
  EXPECT_THAT(error_of([&] { session_.from_arrow(read("a").select({"s::INT"}).to_arrow()); }),
              HasSubstr("Could not convert"));
}

TEST_F(Pipelines, StopWhenCancelled) {
  const auto slow =
      session_.sql("SELECT sum(hash(p.id, q.id, r.id, s.id)) FROM a p, a q, a r, a s");
  const Control control;
  auto error =
      std::async(std::launch::async, [&] { return error_of([&] { slow.collect(control); }); });
  while (!control.progress()) std::this_thread::yield();
  control.cancel();
  EXPECT_THAT(error.get(), HasSubstr("Interrupted"));
  EXPECT_THAT(error_of([&] { session_.execute("CREATE TABLE t (i INT)", control); }),
              HasSubstr("Interrupted"));
  expect_same("FROM b");
}

}  // namespace
}  // namespace scoter
