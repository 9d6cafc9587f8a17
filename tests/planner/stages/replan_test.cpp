#include "planner/stages/replan.hpp"

#include <gmock/gmock.h>

#include "planner/stages/assignments.hpp"

namespace scoter {
namespace {

constexpr size_t kTasks = 4;

// Stage 3 joins the shuffles of a large stage 1 and a small stage 2.
class ShuffledJoin : public testing::Test {
 protected:
  ShuffledJoin() {
    for (const size_t stage : {1U, 2U}) stages_[stage].fragment = read(0);
    stages_[3].fragment = make_node(Join{.conditions = {{0, 0}}}, {read(1), read(2)});
    stages_[3].reads = {*read(1)->as<Read>(), *read(2)->as<Read>()};
  }

  static Plan read(size_t stage) {
    const Read shuffle{.stage = stage,
                       .kind = Exchange::Kind::shuffle,
                       .types = {LogicalTypeId::BIGINT},
                       .by_estimate = true};
    return make_node(shuffle, {}, 1e6);
  }

  bool replan() {
    return replan_join(stages_, 2, 10, 1000, [](size_t) { return false; });
  }

  Stages stages_ = Stages(4, {.tasks = kTasks});
};

TEST_F(ShuffledJoin, KeepsAStageWhoseKeysOthersWaitFor) {
  stages_[1].output.summarized = {0};
  EXPECT_FALSE(replan());
  stages_[1].output.summarized.clear();
  EXPECT_TRUE(replan());
  EXPECT_EQ(stages_[1].tasks, 0);
}

TEST_F(ShuffledJoin, ReadsEachSliceOfASkewedInputOnceEvenIfItIsEmpty) {
  const std::vector<PartitionSize> hot{{1, 900, 900}, {1, 9, 9}, {1, 9, 9}, {1, 9, 9}};
  const std::vector<PartitionSize> none(kTasks);
  Stage& join = stages_[3];
  split_skew(join, {{1, {hot, none, hot, hot}}, {2, Sizes(kTasks, none)}}, 1);
  ASSERT_EQ(join.assignments.size(), kTasks);
  std::vector<int> readers(kTasks * kTasks);
  for (size_t task = 0; task < kTasks; ++task) {
    for (const Slice slice : slices_for(join.reads[0], kTasks, task, join))
      ++readers[(slice.task * kTasks) + slice.partition];
  }
  EXPECT_THAT(readers, testing::Each(1));
}

}  // namespace
}  // namespace scoter
