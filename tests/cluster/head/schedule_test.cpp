// The schedule in simulated clusters. All times are simulated, so none depends on this machine.
#include <gmock/gmock.h>

#include <random>

#include "harness/simulation.hpp"

namespace scoter::simulation {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

StageWork work(size_t tasks, double seconds, double bytes,
               std::vector<StageShape::Input> inputs = {}) {
  return {{.tasks = tasks, .inputs = std::move(inputs)}, std::vector(tasks, seconds), bytes};
}

StageWork top(size_t input) { return {{.on_head = true, .inputs = {{input, true}}}}; }

// Two scans, a shuffled join and a shuffled group, which take 100 seconds on a core for each
// worker.
Scenario join_on(size_t workers, size_t pieces = 4) {
  const size_t tasks = workers * pieces;
  const double each = 25.0 / static_cast<double>(pieces);
  return {.stages = {top(4), work(tasks, each, 1e8), work(tasks, each, 1e8),
                     work(tasks, each, 1e7, {{1}, {2}}), work(tasks, each, 0, {{3}})},
          .machines = std::vector<Machine>(workers),
          .jitter = 0.1};
}

Result sound(const Scenario& scenario) {
  Result result = run(scenario);
  EXPECT_EQ(result.error, "");
  EXPECT_THAT(result.faults, IsEmpty());
  return result;
}

Scenario random_scenario(uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto below = [&](size_t count) { return static_cast<size_t>(random() % count); };
  const auto up_to = [&](double most) { return most * static_cast<double>(below(1000)) / 1000; };
  Scenario scenario{.stages = {{{.on_head = true}}}, .heartbeat = 2, .jitter = 1, .seed = seed};
  std::set<size_t> unread;
  for (size_t stage = 1, last = 1 + below(7); stage <= last; ++stage) {
    StageWork own = work(1 + below(24), 0.01 + up_to(1), below(4) == 0 ? 0 : up_to(1e8));
    for (size_t left = stage == 1 ? 0 : below(3); left > 0; --left) {
      const size_t input = 1 + below(stage - 1);
      const StageShape& earlier = scenario.stages[input].shape;
      own.shape.inputs.push_back({input, below(3) == 0});
      own.shape.retries_together |= earlier.retries_together || earlier.repeats == Repeats::nothing;
      unread.erase(input);
    }
    if (stage > 1 && below(4) == 0) own.shape.after = {1 + below(stage - 1)};
    own.shape.repeats = below(4) == 0 ? Repeats::nothing : Repeats::rows;
    scenario.stages.push_back(std::move(own));
    unread.insert(stage);
  }
  for (const size_t stage : unread) {
    scenario.stages[0].shape.inputs.push_back({stage, true});
    scenario.stages[stage].shape.streams = below(2) == 0;
  }
  scenario.machines.resize(1 + below(10));
  for (Machine& machine : scenario.machines | std::views::drop(1)) {
    machine = {.threads = 1 + below(3),
               .slowness = below(4) == 0 ? up_to(500) + 1 : 1,
               .joins_at = below(5) == 0 ? up_to(3) : 0,
               .ends_at = below(3) == 0 ? up_to(8) : kNever,
               .freezes = below(2) == 0};
  }
  return scenario;
}

TEST(Schedule, EndsAnyQueryWithEachRowOnceAndNothingLeft) {
  size_t refused = 0;
  constexpr size_t kSeeds = 1500;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Result result = run(random_scenario(seed));
    ASSERT_THAT(result.faults, IsEmpty()) << "seed " << seed;
    if (result.error.empty()) continue;
    ASSERT_THAT(result.error, HasSubstr("had been passed on")) << "seed " << seed;
    ++refused;
  }
  EXPECT_LT(refused, kSeeds / 10);
}

TEST(Schedule, KeepsAThousandWorkersBusyThoughSomeAreSlowOrDie) {
  Scenario scenario = join_on(1000, 2);
  const Result even = sound(scenario);
  EXPECT_LT(even.seconds, 115);
  EXPECT_EQ(even.attempts, 8000);
  for (size_t i = 0; i < 20; ++i) scenario.machines[i * 50].slowness = 10;
  for (size_t i = 0; i < 5; ++i) {
    scenario.machines[(i * 50) + 1].ends_at = 10.0 * static_cast<double>(i + 1);
    scenario.machines[(i * 50) + 1].freezes = i % 2 == 0;
  }
  const Result uneven = sound(scenario);
  EXPECT_LT(uneven.seconds, 1.6 * even.seconds);
  EXPECT_LT(uneven.steps, 3 * uneven.attempts);
}

TEST(Schedule, OvertakesASlowWorker) {
  Scenario scenario = join_on(20);
  const double even = sound(scenario).seconds;
  scenario.machines[3].slowness = 10;
  EXPECT_LT(sound(scenario).seconds, 1.35 * even);
  for (StageWork& stage : scenario.stages) stage.shape.may_run_twice = false;
  EXPECT_GT(sound(scenario).seconds, 1.6 * even);
}

TEST(Schedule, MakesPagesAgainThatASlowWorkerHoldsUp) {
  Scenario scenario{.stages = {top(2), work(8, 0.0001, 1e8), work(8, 1, 0, {{1}})},
                    .machines = std::vector<Machine>(8)};
  scenario.machines[3].slowness = 1000;
  EXPECT_LT(sound(scenario).seconds, 4);
  scenario.stages[1].shape.repeats = Repeats::nothing;
  EXPECT_GT(sound(scenario).seconds, 10);
}

TEST(Schedule, GivesAWorkerOfTwiceTheSizeTwiceTheWork) {
  Scenario scenario = join_on(3);
  scenario.machines = {{.threads = 4}, {.threads = 8}};
  const Result result = sound(scenario);
  EXPECT_NEAR(result.work[1] / result.work[0], 2, 0.2);
}

TEST(Schedule, UsesAWorkerThatJoins) {
  Scenario scenario = join_on(2);
  const double without = sound(scenario).seconds;
  scenario.machines.insert(scenario.machines.end(), 2, {.joins_at = 10});
  EXPECT_LT(sound(scenario).seconds, 0.7 * without);
}

TEST(Schedule, StartsSmallQueriesOnDifferentWorkers) {
  std::set<ptrdiff_t> used;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const auto work_done =
        sound({{top(1), work(1, 1, 0)}, std::vector<Machine>(8), 0, 1, 0, 1, 0, seed}).work;
    used.insert(std::ranges::max_element(work_done) - work_done.begin());
  }
  EXPECT_GE(used.size(), 6);
}

}  // namespace
}  // namespace scoter::simulation
