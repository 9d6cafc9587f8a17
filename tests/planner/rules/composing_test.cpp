// Rules beside the enforcer, beside each other's pins, and while a query runs.
#include "harness/session_fixture.hpp"

namespace scoter {
namespace {

constexpr const char* kGrouped = "SELECT a.g, count(*) FROM a JOIN b USING (k) GROUP BY a.g";

class Composing : public SessionFixture {
 protected:
  using Change = std::function<Plan(const Plan&)>;

  static Rule at_each(const Change& change) {
    return [change](const Plan& plan, const Snapshot&) { return transform_up(plan, change); };
  }

  // Pins the stage below the top aggregate, as late as a rule can.
  void pin_partial_step(size_t tasks) {
    session_.rules().insert_after(
        "enforce", "pin", at_each([tasks](const Plan& node) {
          const auto* exchange = node->as<Exchange>();
          const auto* below = exchange ? node->inputs[0]->as<Aggregate>() : nullptr;
          if (!below || below->step != Aggregate::Step::partial || !below->groups.empty())
            return node;
          return gather(node->inputs[0], {.input = tasks});
        }));
  }

  // Of the last statement's stage with so many tasks.
  Rows busy_tasks_among(size_t tasks) {
    return rows_of(session_.execute(std::format(
        "SELECT DISTINCT count(*) FILTER (rows_scanned + rows_in > 0) FROM scoter_tasks() "
        "GROUP BY stage HAVING count(*) = {}",
        tasks)));
  }

  void add_sorted_files(const std::string& name, int files) {
    for (int file = 0; file < files; ++file) {
      plain_.execute(
          std::format("COPY (SELECT i + {} * 2000 AS id, i % 7 AS k FROM range(2000) r(i)) TO '{}'",
                      file, path_of(std::format("{}{}.parquet", name, file))));
    }
    for (Session* own : {&plain_, &session_})
      own->execute(std::format("CREATE VIEW {} AS FROM '{}'", name, path_of(name + "*.parquet")));
  }
};

TEST_F(Composing, ARuleAfterTheEnforcerSeesAllExchangesAndGetsItsOwn) {
  session_.rules().remove("shuffle");
  session_.execute("SET scoter_broadcast_bytes = 0");
  size_t shuffles = 0;
  session_.rules().insert_after("enforce", "undo", at_each([&](const Plan& node) {
                                  const auto* exchange = node->as<Exchange>();
                                  if (!exchange || exchange->kind != Exchange::Kind::shuffle)
                                    return node;
                                  ++shuffles;
                                  return node->inputs[0];
                                }));
  expect_same(kGrouped);
  EXPECT_EQ(shuffles, 3);
}

TEST_F(Composing, AllPinnedTasksGetWork) {
  add_sorted_files("sorted", 16);
  add_sorted_files("two", 2);
  pin_partial_step(8);
  for (const char* from :
       {"sorted x JOIN sorted y USING (id)", "two x", "two x JOIN b USING (id)",
        "(FROM sorted ORDER BY id LIMIT 9000) x JOIN sorted USING (id)",
        "(SELECT sum(k) OVER (ORDER BY id) AS k FROM sorted) x",
        "(SELECT sum(k) OVER (ORDER BY id RANGE 100 PRECEDING) AS k FROM sorted) x",
        "(SELECT row_number() OVER () % 5 * id AS k FROM two) x",
        "(SELECT id, max(k) AS k FROM sorted GROUP BY id) x"}) {
    const auto sql = std::format("SELECT sum(x.k) FROM {}", from);
    expect_same(sql);
    EXPECT_THAT(busy_tasks_among(8), ElementsAre("8")) << session_.sql(sql).explain();
  }
}

TEST_F(Composing, APinOfFewTasksHoldsOverAWindowInRanges) {
  add_sorted_files("sorted", 4);
  pin_partial_step(2);
  expect_same(
      "SELECT sum(s) FROM (SELECT sum(k) OVER (ORDER BY id RANGE 100 PRECEDING) AS s FROM sorted)");
  EXPECT_EQ(task_counts().back(), "2");
}

TEST_F(Composing, ARepartitionWithoutACountGivesWayToAPin) {
  pin_partial_step(7);
  const DataFrame keyed = session_.sql("FROM a").repartition({}, {"id"});
  EXPECT_EQ(keyed.num_partitions(), 3);
  EXPECT_THAT(rows_of(keyed.aggregate({"max(id)"}).collect()), ElementsAre("899"));
  EXPECT_THAT(busy_tasks_among(7), ElementsAre("7"));
  EXPECT_THAT(error_of([&] { keyed.repartition(5).aggregate({"max(id)"}).collect(); }),
              AllOf(HasSubstr("'pin' pins 7"), HasSubstr("(repartition)' pins 5")));
}

TEST_F(Composing, AReasonShowsAlsoWhereDuckDbKeepsItsPlan) {
  session_.execute("SET scoter_min_task_bytes = 1");
  session_.rules().insert_after("push_down", "why", [](const Plan& plan, const Snapshot& snapshot) {
    return transform_up(plan, [&](const Plan& node) {
      const auto* scan = node->as<Scan>();
      if (!scan) return node;
      return with_reason(make_node(Scan{scan->table, snapshot.stage_tasks > 0}, {}), snapshot,
                         "cheap");
    });
  });
  EXPECT_THAT(session_.sql("FROM a").explain(), HasSubstr("(on the head: why: cheap)"));
  session_.execute("SET scoter_stage_tasks = 2");
  EXPECT_THAT(session_.sql("FROM a").explain(), HasSubstr("[why: cheap]"));
}

TEST_F(Composing, AnAdaptiveRuleSeesTrueSizes) {
  session_.execute("SET scoter_broadcast_bytes = 0; SET scoter_disabled_features = 'key_filters'");
  std::vector<double> rows;
  session_.rules().add_adaptive("sizes", at_each([&](const Plan& node) {
                                  if (!node->as<Join>()) return node;
                                  for (const Plan& side : node->inputs) {
                                    EXPECT_GT(side->as<Read>()->true_bytes, 0U);
                                    rows.push_back(side->rows);
                                  }
                                  return make_node(Filter{{constant(Value::BOOLEAN(false))}},
                                                   {node});
                                }));
  const std::string sql =
      "SELECT count(*) FROM a JOIN b USING (k) WHERE b.id % 4 = 0 AND a.k * 0 = 0";
  EXPECT_THAT(rows_of(session_.execute(sql)), ElementsAre("0"));
  EXPECT_THAT(rows, testing::Contains(50));
  session_.execute("SET scoter_disabled_rules = 'sizes'");
  expect_same(sql);
}

TEST_F(Composing, AnAdaptiveRuleThatWouldChangeTheAnswerIsRefused) {
  session_.execute("SET scoter_broadcast_bytes = 0");
  const auto error_with = [&](const Change& change) {
    session_.rules().add_adaptive(
        "bad", at_each([&](const Plan& node) { return node->as<Join>() ? change(node) : node; }));
    const std::string error = error_of([&] { session_.execute(kGrouped); });
    session_.rules().remove("bad");
    EXPECT_THAT(error, HasSubstr("rule 'bad' failed"));
    return error;
  };
  const auto over = [](Custom custom) {
    return [custom = std::move(custom)](const Plan& join) mutable {
      custom.types = join->types;
      return make_node(custom, {join});
    };
  };
  EXPECT_THAT(error_with([](const Plan& join) { return gather(join); }),
              HasSubstr("add exchanges"));
  EXPECT_THAT(error_with(over({.name = "c", .partitioned_by = Columns(), .repeats = true})),
              HasSubstr("needs rows to meet"));
  EXPECT_THAT(error_with(over({.name = "c"})), HasSubstr("retry"));
  EXPECT_THAT(error_with([](const Plan&) -> Plan { throw std::logic_error("oops"); }),
              HasSubstr("oops"));
  expect_same(kGrouped);
}

}  // namespace
}  // namespace scoter
