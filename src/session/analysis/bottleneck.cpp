#include "session/analysis/bottleneck.hpp"

#include "plan/describe.hpp"
#include "scoter/table.hpp"

namespace scoter {
namespace {

// Each of two workers does half, and of a shorter query nobody asks.
constexpr double kBindingShare = 0.6;
constexpr double kLeastBindingSeconds = 0.1;

struct Diagnosis {
  std::string reason;
  std::string advice;
};

std::optional<Diagnosis> on_the_head(const Node& node) {
  if (!node.on_head()) return std::nullopt;
  const bool reads = node.inputs.empty();
  return Diagnosis{std::format("`{}` runs on the head: {}", describe(node), node.head_reason),
                   reads ? "Keep those rows in files that the workers can read, such as Parquet"
                         : "Filter or aggregate the rows before they reach it"};
}

std::optional<Diagnosis> in_one_task(const Node& node) {
  const std::string name = std::format("`{}`", describe(node));
  if (node.as<Window>()) {
    return Diagnosis{
        name + " needs all rows of a partition in one task",
        "Give it a PARTITION BY with many values, or a frame of a fixed count of rows"};
  }
  if (const auto* aggregate = node.as<Aggregate>();
      aggregate && aggregate->step == Aggregate::Step::whole) {
    return Diagnosis{name + " needs all rows of a group in one task",
                     "Group by more columns, or use functions whose states can be merged"};
  }
  if (node.as<Join>()) {
    return Diagnosis{name + " has most of its work on one key, or has no equal keys",
                     "Filter that key out, or join it apart and add it with UNION ALL"};
  }
  if (const auto* scan = node.as<Scan>(); scan && scan->table->most_splits()) {
    return Diagnosis{name + " has too few pieces for the workers",
                     "Store it uncompressed, in several files, or in more row groups"};
  }
  return std::nullopt;
}

// The topmost operator that tells, and before all one that only the head can run.
Diagnosis diagnose(const Stage& stage) {
  std::optional<Diagnosis> of_the_head;
  std::optional<Diagnosis> of_a_task;
  for_each_node(stage.fragment, [&](const Plan& node) {
    if (auto own = on_the_head(*node); own && !of_the_head) of_the_head = std::move(own);
    if (auto own = in_one_task(*node)) of_a_task = std::move(own);
  });
  const Diagnosis usual = stage.on_head ? Diagnosis{"all rows of the result pass through the head",
                                                    "Write them with COPY, or ask for fewer"}
                                        : Diagnosis{"that task had most of the rows",
                                                    "Spread them with scoter_repartition"};
  return of_the_head.value_or(of_a_task.value_or(usual));
}

}  // namespace

std::string bottleneck_of(const Stages& stages, const Analysis& analysis) {
  double own = 0;
  for (const OperatorProfile& op : analysis.stages[0].operators) own += op.seconds;
  double all = own;
  const AttemptRecord* longest = nullptr;
  for (const AttemptRecord& attempt : analysis.attempts) {
    all += attempt.report.cpu_seconds;
    if (attempt.report.cpu_seconds > (longest ? longest->report.cpu_seconds : own))
      longest = &attempt;
  }
  const double seconds = longest ? longest->report.cpu_seconds : own;
  if (seconds < kLeastBindingSeconds || seconds < kBindingShare * all) return {};
  size_t stage = longest ? longest->id.stage : 0;
  // The head's operators are timed together, and those of its other stages come first.
  for (size_t other = 1; !longest && other < stages.size(); ++other) {
    if (stages[other].on_head && stages[other].fragment->rows > stages[stage].fragment->rows)
      stage = other;
  }
  const auto [reason, advice] = diagnose(stages[stage]);
  return std::format(
      "Bound by one process: {} did {:.0f}% of the work, because {}.\n{}.\n\n",
      longest ? std::format("task {} of stage {}", longest->id.task, stage) : "the head",
      100 * seconds / all, reason, advice);
}

}  // namespace scoter
