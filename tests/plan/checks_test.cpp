// A rule's mistake gives an error that names the rule and the node, and the next query works.
#include "harness/session_fixture.hpp"

namespace scoter {
namespace {

constexpr const char* kLeftJoin = "SELECT a.id, b.id FROM a LEFT JOIN b USING (k)";
constexpr const char* kGroups = "SELECT k, g, count(*) FROM a GROUP BY k, g";

class Mistakes : public SessionFixture {
 protected:
  template <class Op>
  std::string error_when(const std::string& sql, const std::function<Plan(const Plan&)>& change) {
    return error_of_rule(sql, [&](const Plan& plan, const Snapshot&) {
      return transform_up(plan,
                          [&](const Plan& node) { return node->as<Op>() ? change(node) : node; });
    });
  }

  std::string error_of_rule(const std::string& sql, Rule rule) {
    session_.rules().insert_before("broadcast_join", "faulty", std::move(rule));
    std::string error = error_of([&] { session_.execute(sql); });
    session_.rules().remove("faulty");
    expect_same(sql);
    EXPECT_THAT(error, HasSubstr("rule 'faulty'"));
    return error;
  }
};

TEST_F(Mistakes, Throwing) {
  EXPECT_THAT(
      error_when<Join>(kLeftJoin, [](const Plan&) -> Plan { throw std::logic_error("oops"); }),
      HasSubstr("at `Join left on k = k`: oops"));
  EXPECT_THAT(error_when<Scan>(kGroups,
                               [](const Plan&) -> Plan { throw duckdb::InternalException("bad"); }),
              AllOf(HasSubstr("Invalid Input"), HasSubstr("at `Scan")));
  EXPECT_THAT(error_of_rule(kGroups,
                            [](const Plan&, const Snapshot&) -> Plan {
                              throw 7;
                            }),  // NOLINT(hicpp-exception-baseclass)
              HasSubstr("isn't a std::exception"));
}

TEST_F(Mistakes, GivingNoPlan) {
  EXPECT_THAT(error_of_rule(kGroups, [](const Plan&, const Snapshot&) { return Plan(); }),
              HasSubstr("gave no plan"));
  EXPECT_THAT(error_when<Scan>(kGroups, [](const Plan&) { return gather(nullptr); }),
              HasSubstr("null"));
  EXPECT_THAT(error_when<Join>(
                  kLeftJoin, [](const Plan& node) { return with_inputs(node, {node->inputs[0]}); }),
              HasSubstr("Join takes 2 inputs"));
}

TEST_F(Mistakes, ChangingTheColumns) {
  EXPECT_THAT(error_when<Aggregate>(kGroups, [](const Plan& node) { return select(node, {0, 1}); }),
              AllOf(HasSubstr("at `Aggregate by k, g"), HasSubstr("changed the output columns")));
  EXPECT_THAT(error_when<Scan>(kGroups, [](const Plan& node) { return select(node, {1, 0}); }),
              AllOf(HasSubstr("at `Scan"), HasSubstr("column 0 now holds column 1")));
  EXPECT_THAT(error_of_rule(kLeftJoin,
                            [](const Plan& plan, const Snapshot&) { return select(plan, {0, 0}); }),
              HasSubstr("column 1 now holds column 0"));
}

TEST_F(Mistakes, NamingAColumnThatIsNotThere) {
  EXPECT_THAT(error_when<Scan>(kGroups, [](const Plan& node) { return shuffle(node, {9}); }),
              HasSubstr("at `Exchange`: it reads column 9"));
  EXPECT_THAT(error_when<Scan>(kGroups,
                               [](const Plan& node) {
                                 return make_node(Filter{{column({LogicalTypeId::BOOLEAN}, 0)}},
                                                  {node});
                               }),
              HasSubstr("reads column 0 as BOOLEAN"));
  EXPECT_THAT(error_when<Scan>(kGroups, [](const Plan& node) { return shuffle(node, {}); }),
              HasSubstr("needs a key"));
}

TEST_F(Mistakes, BroadcastingThePreservedSide) {
  EXPECT_THAT(error_when<Join>(kLeftJoin,
                               [](const Plan& node) {
                                 return with_inputs(node,
                                                    {broadcast(node->inputs[0]), node->inputs[1]});
                               }),
              HasSubstr("at `Join left on k = k`: its left side can't be broadcast"));
}

TEST_F(Mistakes, BroadcastingToAnythingButOneSideOfAJoin) {
  const auto everything = [](const Plan& node) { return broadcast(node); };
  EXPECT_THAT(error_when<Scan>(kGroups, everything),
              AllOf(HasSubstr("at `Aggregate"), HasSubstr("only a join")));
  EXPECT_THAT(error_when<Scan>("FROM a", everything), HasSubstr("only a join"));
  EXPECT_THAT(error_when<Scan>("FROM a JOIN b USING (k)", everything), HasSubstr("both sides"));
}

TEST_F(Mistakes, FinishingStatesThatDoNotMeet) {
  const auto refusal = AllOf(HasSubstr("at `Aggregate (final)"), HasSubstr("don't meet"));
  EXPECT_THAT(error_when<Aggregate>(kGroups,
                                    [](const Plan& node) {
                                      return final_step(node, shuffle(partial_step(node), {2}));
                                    }),
              refusal);
  EXPECT_THAT(error_when<Aggregate>("SELECT sum(k) FROM a",
                                    [](const Plan& node) {
                                      return final_step(node,
                                                        gather(partial_step(node), {.output = 2}));
                                    }),
              refusal);
}

TEST_F(Mistakes, SplittingWhatCannotBeSplit) {
  EXPECT_THAT(error_when<Aggregate>("SELECT list(k ORDER BY k) FROM a", partial_step),
              HasSubstr("can run in steps"));
  EXPECT_THAT(
      error_when<Aggregate>(kGroups, [](const Plan& node) { return final_step(node, node); }),
      HasSubstr("aren't the states"));
}

TEST_F(Mistakes, ShufflingSortedRows) {
  EXPECT_THAT(error_when<Sort>("FROM a ORDER BY s, id",
                               [](const Plan& node) { return shuffle(node, {0}); }),
              AllOf(HasSubstr("at `Sort"), HasSubstr("lost the order")));
}

TEST_F(Mistakes, ContradictingAnotherRulesPin) {
  for (const size_t tasks : {4U, 1U}) {
    session_.rules().insert_before(
        "broadcast_join", "earlier", [=](const Plan& plan, const Snapshot&) {
          return transform_up(plan, [=](const Plan& node) {
            return node->as<Scan>() ? gather(node, {.output = tasks}) : node;
          });
        });
    EXPECT_THAT(error_when<Exchange>(
                    kGroups, [](const Plan& node) { return shuffle(node, {0}, {.input = 8}); }),
                AllOf(HasSubstr("'faulty' pins 8 below `Shuffle 8 → ? on k`"),
                      HasSubstr(std::format("'earlier' pins {} above `Gather", tasks))));
    session_.rules().remove("earlier");
  }
}

TEST_F(Mistakes, PinningAbsurdlyManyTasks) {
  EXPECT_THAT(
      error_when<Scan>(kGroups, [](const Plan& node) { return gather(node, {.input = SIZE_MAX}); }),
      HasSubstr("at most 10000 tasks"));
}

}  // namespace
}  // namespace scoter
