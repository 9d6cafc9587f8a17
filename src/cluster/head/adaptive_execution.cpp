#include "cluster/head/adaptive_execution.hpp"

#include "planner/stages/replan.hpp"
#include "planner/stages/runtime_filters.hpp"

namespace scoter {
namespace {

// A byte that has been shuffled is joined, aggregated or sorted, which costs far more than a scan.
constexpr uint64_t kShuffledByteCost = 16;

}  // namespace

Stages prepare_to_adapt(Stages stages, const Tuning& tuning) {
  if (tuning.features.key_filters) add_runtime_filters(stages);
  if (tuning.features.replan_joins) wait_for_small_sides(stages, tuning.broadcast_bytes);
  // Other threads hold on to stages while replanning adds some: two for each join at most.
  size_t most = stages.size();
  for (const Stage& stage : stages) most += 2 * stage.reads.size();
  stages.reserve(most);
  return stages;
}

void AdaptiveExecution::finish(Schedule::Attempt attempt) {
  const size_t stage = attempt.id.stage;
  for (KeySummary& summary : std::exchange(attempt.report.summaries, {})) {
    summary.stage = stage;
    const auto [known, is_new] = summaries_.try_emplace({stage, summary.key}, summary);
    if (!is_new) known->second.merge(summary);
  }
  for (const auto& partition : attempt.report.partitions) bytes_[stage] += partition.bytes;
  const bool was_complete = schedule_.was_complete(stage);
  schedule_.finish(std::move(attempt));
  if (was_complete || !schedule_.was_complete(stage) || !tuning_.features.replan_joins) return;
  const auto has_begun = [&](size_t other) { return schedule_.has_begun(other); };
  while (replan_join(stages_, stage, bytes_[stage], tuning_.broadcast_bytes, has_begun))
    schedule_.follow_stages();
}

void AdaptiveExecution::share_out(size_t stage) {
  if (!shared_out_.insert(stage).second) return;
  ShuffledSizes inputs;
  for (const Read& read : stages_[stage].reads) {
    if (read.kind != Exchange::Kind::shuffle) continue;
    for (size_t task = 0; task < stages_[read.stage].tasks; ++task) {
      const auto* attempt = schedule_.result({read.stage, task});
      if (!attempt || !attempt->report.error.empty()) return;
      inputs[read.stage].emplace_back(attempt->report.partitions);
    }
  }
  if (inputs.empty() || stages_[stage].tasks == 1) return;
  const uint64_t least = std::max<uint64_t>(tuning_.min_task_bytes / kShuffledByteCost, 1);
  if (may_resize() && use_fewer_tasks(stages_[stage], inputs, least)) return;
  if (tuning_.features.split_skew) split_skew(stages_[stage], inputs, least);
}

std::vector<KeySummary> AdaptiveExecution::summaries_for(const Stage& stage) const {
  std::vector<KeySummary> summaries;
  for_each_node(stage.fragment, [&](const Plan& node) {
    const auto* filter = node->as<KeyFilter>();
    if (!filter || summary_for(*filter, summaries)) return;
    const auto found = summaries_.find({filter->stage, filter->key});
    summaries.push_back(found == summaries_.end() ? KeySummary{filter->stage, filter->key}
                                                  : found->second);
  });
  return summaries;
}

bool AdaptiveExecution::can_skip(const TaskOrder& order) const {
  if (!may_resize()) return false;
  return gives_nothing(*stages_[order.id.stage].fragment, [&](const Node& node) {
    if (const auto* filter = node.as<KeyFilter>()) {
      const KeySummary& keys = *summary_for(*filter, order.summaries);
      return keys.rows == 0 && !(filter->nulls_match && keys.has_null);
    }
    return input_for(*node.as<Read>(), order).locations.empty();
  });
}

}  // namespace scoter
