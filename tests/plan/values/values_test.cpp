#include <fstream>
#include <unordered_set>

#include "harness/session_fixture.hpp"

namespace scoter {
namespace {

class Values : public SessionFixture {
 protected:
  Plan plan_of(const std::string& sql) { return session_.sql(sql).plan(); }
  Plan from_json(const std::string& json) const { return plan_from_json(json, *other_.context); }

  duckdb::DuckDB database_{nullptr};
  duckdb::Connection other_{database_};
};

const std::vector<std::string>& queries_of_each_kind() {
  static const std::vector<std::string> all{
      "SELECT upper(s), [id, k]::TEXT FROM a WHERE k > 3 LIMIT 4",
      "SELECT upper(s), [id, k]::TEXT FROM a WHERE k > 4 LIMIT 4",
      "SELECT upper(s), [id, k]::TEXT FROM a WHERE k > 4 LIMIT 5",
      "SELECT a.g, avg(b.id), count(DISTINCT s) FROM a LEFT JOIN b USING (k) GROUP BY ROLLUP (a.g)",
      "SELECT sum(id) OVER (ORDER BY id), median(k) OVER () FROM a ORDER BY s",
      "SELECT median(id) FROM a",
      "WITH c AS MATERIALIZED (FROM b) FROM c, c AS d WHERE c.id < d.k",
      "SELECT unnest([id, 1]) FROM a, range(a.g) EXCEPT SELECT id FROM b",
      "WITH RECURSIVE r AS (SELECT id FROM b UNION SELECT a.k FROM r JOIN a USING (id)) FROM r",
      "FROM a WHERE id % 99 IN (1, 5, 9, 20, 31, 47, 50) AND s <> chr(0) ORDER BY id LIMIT 2",
      "FROM a JOIN (FROM range(99) AS r(id) WHERE id % 2 = 0) USING (id)",
      "FROM a JOIN (FROM range(99) AS r(id) WHERE id % 2 = 1) USING (id)",
      "FROM a POSITIONAL JOIN range(3)"};
  return all;
}

TEST_F(Values, PlansCompareAndHash) {
  std::unordered_set<Node> different;
  for (const auto& sql : queries_of_each_kind()) {
    EXPECT_TRUE(different.insert(*plan_of(sql)).second) << sql;
    EXPECT_FALSE(different.insert(*plan_of("\n  " + sql)).second) << sql;
  }
  EXPECT_EQ(plan_of("SELECT 1"), nullptr);
}

TEST_F(Values, ReadTwiceIsNotMadeTwice) {
  const Plan rows = plan_of("FROM b");
  const Plan once = shared(rows);
  EXPECT_FALSE(*make_node(Union{}, {once, once}) == *make_node(Union{}, {once, shared(rows)}));
  EXPECT_FALSE(*rows == *annotate(rows, 1, "note"));
}

TEST_F(Values, JsonComesBackEqualInAnotherDatabase) {
  for (const auto& sql : queries_of_each_kind()) {
    const Plan plan = plan_of(sql);
    const Plan back = from_json(to_json(plan));
    EXPECT_TRUE(*back == *plan) << sql;
    EXPECT_EQ(std::hash<Node>()(*back), std::hash<Node>()(*plan)) << sql;
  }
}

TEST_F(Values, APlanFromJsonRunsWithItsTables) {
  bool has_tables = true;
  session_.rules().insert_after("enforce", "json", [&](const Plan& plan, const Snapshot& snapshot) {
    return plan_from_json(to_json(plan), *snapshot.context, has_tables ? plan : nullptr);
  });
  for (const auto& sql : queries_of_each_kind()) expect_same(sql);
  const auto copy = std::format("COPY (FROM a) TO '{}'", path_of("out.csv"));
  EXPECT_THAT(rows_of(session_.execute(copy)), ElementsAre("900"));
  has_tables = false;
  EXPECT_THAT(error_of([&] { session_.execute("FROM a"); }), HasSubstr("came from JSON"));
}

TEST_F(Values, StoredJsonOpens) {
  std::ifstream file("tests/plan/values/stored/plan-1.json");
  const Plan plan = from_json({std::istreambuf_iterator<char>(file), {}});
  EXPECT_THAT(plan->types, ElementsAre(LogicalTypeId::BIGINT, LogicalTypeId::DOUBLE));
  std::multiset<std::string> found;
  for_each_node(plan, [&](const Plan& node) {
    if (const auto* scan = node->as<Scan>()) found.insert(scan->describe());
    if (const auto* aggregate = node->as<Aggregate>())
      found.insert(aggregate->aggregates.at(0)->Cast<BoundAggregateExpression>().function.name);
  });
  EXPECT_THAT(found, ElementsAre("a.parquet where k>3", "avg", "avg", "b.parquet"));
}

TEST_F(Values, OtherJsonIsRefused) {
  const std::string json = to_json(plan_of("SELECT k + 1 FROM b"));
  const auto error_with = [&](const std::string& part, const std::string& other) {
    return error_of([&] { from_json(duckdb::StringUtil::Replace(json, part, other)); });
  };
  EXPECT_THAT(error_with("{", "["), HasSubstr("isn't the JSON of a plan"));
  EXPECT_THAT(error_with("\"format\":1", "\"format\":2"), HasSubstr("has the format 2"));
  EXPECT_THAT(error_with("Project", "Protect"), HasSubstr("unknown operator"));
  EXPECT_THAT(error_with("\"inputs\":[0]", "\"inputs\":[7]"), HasSubstr("precedes its input"));
  EXPECT_THAT(error_with("\"inputs\":[0]", "\"inputs\":[]"), HasSubstr("takes 1 inputs"));
  EXPECT_THAT(error_with("\"table\"", "\"other\""), HasSubstr("needs a table"));
  EXPECT_THAT(error_with("\"base64\":\"A", "\"base64\":\"?"), HasSubstr("damaged"));
}

TEST_F(Values, AKeyInAUrlStaysOut) {
  const Plan call =
      make_node(Custom{.name = "c", .url = "s3://b/k?key=hunter2"}, {plan_of("FROM b")});
  EXPECT_THAT(error_of([&] { to_json(call); }), AllOf(HasSubstr("URL"), Not(HasSubstr("hunter2"))));
}

}  // namespace
}  // namespace scoter
