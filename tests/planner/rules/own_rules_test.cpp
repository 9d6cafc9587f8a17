// What a user's rule can do, beside the built-in ones.
#include "harness/session_fixture.hpp"

namespace scoter {
namespace {

constexpr const char* kJoin = "SELECT a.g, count(*), min(a.s) FROM a JOIN b USING (k) GROUP BY a.g";

Plan unchanged(const Plan& plan, const Snapshot&) { return plan; }

class OwnRules : public SessionFixture {
 protected:
  template <class Op>
  void rewrite(const std::function<Plan(const Plan&)>& change, const std::string& name = "own") {
    session_.rules().insert_before("broadcast_join", name, [=](const Plan& plan, const Snapshot&) {
      return transform_up(plan,
                          [&](const Plan& node) { return node->as<Op>() ? change(node) : node; });
    });
  }

  Rows listed() { return rows_of(session_.execute("SELECT name FROM scoter_rules()")); }
  std::string explain(const std::string& sql) { return session_.sql(sql).explain(); }
};

TEST_F(OwnRules, AreInsertedReplacedAndRemovedByName) {
  Rules& rules = session_.rules();
  rules.insert_before("enforce", "last", unchanged, "Does nothing");
  rules.insert_after("shuffle", "first", unchanged);
  rules.remove("reduce_in_levels");
  rules.replace("split_aggregate", unchanged);
  const Rows names = listed();
  EXPECT_THAT(Rows(names.end() - 5, names.end()),
              ElementsAre("write_sorted_ranges", "shuffle", "first", "last", "enforce"));
  EXPECT_THAT(explain(kJoin), Not(HasSubstr("partial")));
  expect_same(kJoin);
  EXPECT_THAT(rows_of(plain_.execute("SELECT name FROM scoter_rules()")),
              Not(testing::Contains("last")));
}

TEST_F(OwnRules, BadChangesToTheListAreRefused) {
  Rules& rules = session_.rules();
  const Rows before = listed();
  EXPECT_THAT(error_of([&] { rules.remove("absent"); }), HasSubstr("no rule 'absent'"));
  EXPECT_THAT(error_of([&] { rules.remove("enforce"); }), HasSubstr("need the rule 'enforce'"));
  EXPECT_THAT(error_of([&] { rules.replace("enforce", unchanged); }), HasSubstr("'enforce'"));
  EXPECT_THAT(error_of([&] { rules.insert_after("shuffle", "shuffle", unchanged); }),
              HasSubstr("already"));
  EXPECT_THAT(error_of([&] { rules.insert_after("shuffle", "a,b", unchanged); }),
              HasSubstr("'a,b'"));
  EXPECT_THAT(error_of([&] { rules.replace("shuffle", nullptr); }), HasSubstr("no function"));
  EXPECT_EQ(listed(), before);
}

TEST_F(OwnRules, ApplyToStatementsTooAndCanBeSwitchedOff) {
  rewrite<Scan>([](const Plan& scan) { return gather(scan, {.input = 5}); });
  session_.execute("CREATE TABLE copy AS FROM a");
  EXPECT_THAT(task_counts(), ElementsAre("5"));
  session_.execute("SET scoter_disabled_rules = 'own'; INSERT INTO copy FROM a");
  EXPECT_THAT(task_counts(), ElementsAre("3"));
}

TEST_F(OwnRules, AnswersStayRightWithNoOptionalRuleLeft) {
  for (const auto& rule : session_.rules().list()) {
    if (rule.optional) session_.rules().remove(rule.name);
  }
  expect_same(kJoin);
}

TEST_F(OwnRules, APlacedShuffleIsKeptAndTheOtherSideFollows) {
  rewrite<Join>([](const Plan& node) {
    const size_t key = node->as<Join>()->conditions[0].left;
    return with_inputs(
        node, {shuffle(node->inputs[0], {key}, {.input = 2, .output = 7}), node->inputs[1]});
  });
  expect_same(kJoin);
  EXPECT_THAT(task_counts(), ElementsAre("2", "3", "7", "3"));
  EXPECT_THAT(explain(kJoin), Not(HasSubstr("Broadcast")));
}

TEST_F(OwnRules, AShuffleOnOtherKeysGetsTheOneThatIsNeededAboveIt) {
  rewrite<Scan>(
      [](const Plan& scan) { return shuffle(scan, {scan->types.size() - 1}, {.output = 0}); });
  session_.execute("SET scoter_broadcast_bytes = 0");
  expect_same(kJoin);
}

TEST_F(OwnRules, APinHoldsOverAnInputInOneTask) {
  rewrite<TopN>([](const Plan& top) { return gather(top, {.input = 4}); });
  const std::string sql = "SELECT id FROM a ORDER BY id DESC LIMIT 3";
  EXPECT_THAT(rows_of(session_.sql(sql).collect()), ElementsAre("899", "898", "897"));
  EXPECT_EQ(task_counts().back(), "4");
}

TEST_F(OwnRules, APinAboveABroadcastSizesTheJoin) {
  session_.rules().remove("use_file_layout");
  rewrite<Join>([](const Plan& node) {
    return with_inputs(node, {node->inputs[0], broadcast(node->inputs[1], {.output = 6})});
  });
  expect_same(kJoin);
  EXPECT_THAT(task_counts(), ElementsAre("3", "6", "3"));
  session_.execute("CREATE TABLE own AS FROM range(5000) AS r(k)");
  plain_.execute("CREATE TABLE own AS FROM range(5000) AS r(k)");
  expect_same("SELECT count(*) FROM own JOIN b USING (k)");
}

TEST_F(OwnRules, ASharedInputIsShuffledAgainForAnotherTaskCount) {
  rewrite<Aggregate>([](const Plan& node) {
    const Columns& groups = node->as<Aggregate>()->groups;
    return with_inputs(node, {shuffle(node->inputs[0], groups, {.output = 5})});
  });
  session_.execute("SET scoter_broadcast_bytes = 0");
  expect_same(R"(WITH c AS MATERIALIZED (SELECT k, count(*) AS n FROM a GROUP BY k)
      FROM c JOIN b USING (k) JOIN c AS again USING (k))");
}

TEST_F(OwnRules, SplitEveryKindOfAggregateInSteps) {
  rewrite<Aggregate>([](const Plan& node) {
    const Plan fewer = merge_step(node, gather(partial_step(node), {.input = 9, .output = 4}));
    return final_step(node, merge_step(node, gather(fewer, {.output = 6})));
  });
  expect_same("SELECT count(*), avg(k), min(s), arg_max(s, id) FROM a");
  expect_same("SELECT count(*), min(s) FROM a WHERE id % 7 = 9");
  expect_same("SELECT k, g, grouping(g), sum(id), max(s) FROM a GROUP BY CUBE (k, g)");
}

TEST_F(OwnRules, AnAnnotationReachesALaterRuleAndExplain) {
  struct Cost {
    int units;
  };
  rewrite<Aggregate>([](const Plan& node) { return annotate(node, Cost{7}, "costs 7"); });
  int seen = 0;
  session_.rules().insert_before("enforce", "reader", [&](const Plan& plan, const Snapshot&) {
    for_each_node(plan, [&](const Plan& node) {
      if (const auto* cost = node->annotation<Cost>()) seen += cost->units;
      EXPECT_EQ(node->annotation<int>(), nullptr);
    });
    return plan;
  });
  EXPECT_THAT(explain(kJoin), HasSubstr("[costs 7]"));
  EXPECT_EQ(seen, 7);
}

// Gives each row twice, and at the end one more for each row that it saw.
class Triple final : public Processor {
 public:
  bool process(DataChunk& input, DataChunk& output) override {
    output.Reference(input);
    again_ = !again_;
    for (idx_t row = 0; again_ && row < input.size(); ++row)
      held_.push_back(input.GetValue(0, row));
    return again_;
  }
  bool finish(DataChunk& output) override {
    if (held_.empty()) return false;
    output.SetValue(0, 0, held_.back());
    output.SetCardinality(1);
    held_.pop_back();
    return true;
  }

 private:
  bool again_ = false;
  std::vector<Value> held_;
};

TEST_F(OwnRules, ACustomOperatorRunsOnWorkersAndOnTheHead) {
  session_.add_operator("triple", [](const Custom& custom, const Types&) {
    EXPECT_EQ(custom.arguments, std::string("a\0b", 3));
    return std::make_unique<Triple>();
  });
  rewrite<Scan>([](const Plan& scan) {
    const Custom triple{"triple", std::string("a\0b", 3), scan->types};
    return make_node(triple, {gather(make_node(triple, {scan}))});
  });
  EXPECT_THAT(rows_of(session_.sql("SELECT count(id), sum(id) FROM b").collect()),
              ElementsAre("1800 179100"));
}

// Gives each chunk when the next one comes.
class Delay final : public Processor {
 public:
  explicit Delay(const Types& types) {
    held_.Initialize(duckdb::Allocator::DefaultAllocator(), types);
  }

  bool process(DataChunk& input, DataChunk& output) override {
    finish(output);
    held_.Append(input);
    return false;
  }
  bool finish(DataChunk& output) override {
    held_.Copy(output);
    held_.Reset();
    return false;
  }

 private:
  DataChunk held_;
};

TEST_F(OwnRules, RowsThatAnOperatorHoldsBackKeepTheirOrder) {
  session_.add_operator(
      "delay", [](const Custom&, const Types& types) { return std::make_unique<Delay>(types); });
  session_.execute(
      std::format("COPY (SELECT i AS x FROM range(500000) r(i)) TO '{0}' (ROW_GROUP_SIZE 10000);"
                  "CREATE VIEW large AS FROM '{0}'; SET threads = 4",
                  path_of("large.parquet")));
  rewrite<Scan>([](const Plan& scan) {
    const Custom delay{"delay", "", scan->types, {0}};
    return make_node(delay, {gather(make_node(delay, {scan}))});
  });
  int64_t place = 0;
  int64_t misplaced = 0;
  const Result rows = session_.sql("FROM large").collect();
  for (const auto& chunk : rows->Collection().Chunks()) {
    for (idx_t row = 0; row < chunk.size(); ++row)
      misplaced += chunk.GetValue(0, row).GetValue<int64_t>() != place++ ? 1 : 0;
  }
  EXPECT_EQ(place, 500'000);
  EXPECT_EQ(misplaced, 0);
}

TEST_F(OwnRules, ExplainShowsThePlanAfterEachRuleThatChangedIt) {
  rewrite<Scan>([](const Plan& scan) { return gather(scan, {.input = 4, .output = 2}); });
  EXPECT_THAT(session_.sql(kJoin).explain(DataFrame::Detail::each_rule),
              AllOf(HasSubstr("Before the rules"), HasSubstr("After own"),
                    HasSubstr("Gather 4 → 2"), HasSubstr("After split_aggregate"),
                    Not(HasSubstr("split_sort")), HasSubstr("Stage 0")));
  EXPECT_THAT(explain(kJoin), Not(HasSubstr("After")));
}

TEST_F(OwnRules, DuckDbKeepsItsPlanIfNothingEndsUpDistributed) {
  session_.execute("SET scoter_min_task_bytes = 1");
  rewrite<Scan>(
      [](const Plan& node) { return make_node(Scan{node->as<Scan>()->table, false}, {}); });
  EXPECT_EQ(explain(kJoin), plain_.sql(kJoin).explain() +
                                "(on the head: no stage would have more than one task)\n");
}

}  // namespace
}  // namespace scoter
