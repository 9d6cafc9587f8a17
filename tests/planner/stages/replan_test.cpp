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
    return replan_join(stages_, 2, {10, 10}, 1000, kTasks, [](size_t) { return false; });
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
  const std::vector<HeavyPartition> hot{{0, {900, 900}}};
  OutputSizes skewed(kTasks);
  OutputSizes empty(kTasks);
  for (size_t task = 0; task < kTasks; ++task) {
    task == 1 ? skewed.add({}, {}) : skewed.add({927, 927}, hot);
    empty.add({}, {});
  }
  EXPECT_EQ(skewed.of({{0, kTasks}, {0, 1}}).rows, 2700);
  EXPECT_EQ(skewed.of({{0, kTasks}, {1, 3}}).rows, 54);
  Stage& join = stages_[3];
  ASSERT_TRUE(split_skew(join, {{1, &skewed}, {2, &empty}}, 1));
  ASSERT_EQ(join.assignments.size(), kTasks);
  std::vector<int> readers(kTasks * kTasks);
  for (size_t task = 0; task < kTasks; ++task) {
    for (const auto& [writers, partitions] : slices_for(join.reads[0], kTasks, task, join)) {
      ASSERT_EQ(partitions.size(), 1);
      for (size_t writer = writers.first; writer < writers.last; ++writer)
        ++readers[(writer * kTasks) + partitions.first];
    }
  }
  EXPECT_THAT(readers, testing::Each(1));
}

}  // namespace
}  // namespace scoter
