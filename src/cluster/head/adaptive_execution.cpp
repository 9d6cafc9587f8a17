#include "cluster/head/adaptive_execution.hpp"

#include <cmath>

#include "planner/stages/cut.hpp"
#include "planner/stages/replan.hpp"
#include "planner/stages/runtime_filters.hpp"

namespace scoter {
namespace {

// A byte that has been shuffled is joined, aggregated or sorted, which costs far more than a scan.
constexpr uint64_t kShuffledByteCost = 16;
// Asking one worker for its pages costs as much as this share of the least task.
constexpr uint64_t kRequestShare = 512;

// A relay takes the time of one more stage. It pays where each reader would otherwise ask many
// workers for little, or few workers for much, or would build a large Bloom filter by itself.
constexpr size_t kLeastRelayedReaders = 16;
constexpr size_t kManyHolders = 8;
constexpr uint64_t kLittleBytes = uint64_t{64} << 10U;
constexpr uint64_t kMuchBytes = uint64_t{8} << 20U;
constexpr uint64_t kManyKeys = 65'536;

// A partition of so many times a worker's even share is worth the stages that share it out.
constexpr double kLopsided = 1.5;

// Only the readers of a scratch take all of its partitions from a few tasks.
bool has_a_choice(const Stages& stages, size_t finished) {
  return std::ranges::any_of(stages, [&](const Stage& stage) {
    return std::ranges::any_of(stage.reads, [&](const Read& read) {
      return read.stage == finished && read.kind == Exchange::Kind::gather && read.partitions > 1;
    });
  });
}

size_t copies_for(size_t readers) { return static_cast<size_t>(std::ceil(std::sqrt(readers))); }

}  // namespace

Stages prepare_to_adapt(Stages stages, const Tuning& tuning) {
  if (tuning.features.key_filters) add_runtime_filters(stages);
  if (tuning.features.replan_joins) wait_for_small_sides(stages, tuning.broadcast_bytes);
  return stages;
}

std::vector<StageShape> shapes_of(const Stages& stages, const Tuning& tuning) {
  auto shapes = shapes_of(stages, tuning.keeps_insertion_order, tuning.features.second_attempts);
  // Such a stage is sized by all of its input.
  for (size_t stage = 0; stage < stages.size() && tuning.may_resize(); ++stage) {
    if (!may_use_fewer_tasks(stages[stage], stages)) continue;
    for (StageShape::Input& input : shapes[stage].inputs) input.gathers = false;
  }
  return shapes;
}

void AdaptiveExecution::finish(const AttemptId& id, TaskReport report, double now) {
  TaskGraph& tasks = schedule_.tasks();
  if (schedule_.counts(id)) {
    for (KeySummary& summary : report.summaries) {
      summary.stage = id.stage;
      const auto [known, is_new] = summaries_.try_emplace({id.stage, summary.key}, summary);
      if (!is_new) known->second.merge(summary);
    }
    if (!report.sample.empty() && !tasks.was_complete(id.stage))
      samples_[id.stage].add(std::move(report.sample), report.written.size.rows);
    written_[id.stage] = written_[id.stage] + report.written.size;
  }
  const bool was_complete = tasks.was_complete(id.stage);
  schedule_.finish(id, std::move(report.written), std::move(report.error), now);
  if (!tasks.was_complete(id.stage)) return;
  continue_if_recursive(id.stage);
  if (was_complete) return;
  for (auto& [from, keys] : summaries_)
    keys.has_hashes &= from.stage != id.stage || !keys.fills_its_range();
  if (tuning_.features.whole_groups && has_a_choice(stages_, id.stage) && !is_lopsided(id.stage) &&
      keep_groups_whole(stages_, id.stage))
    tasks.reshape(shapes_of(stages_, tuning_));
  if (!tuning_.features.replan_joins) return;
  const auto has_begun = [&](size_t other) { return schedule_.is_open(other); };
  const size_t copies = tuning_.has_fixed_tasks ? SIZE_MAX : schedule_.workers().count();
  while (replan_join(stages_, id.stage, written_[id.stage], tuning_.broadcast_bytes, copies,
                     has_begun))
    tasks.reshape(shapes_of(stages_, tuning_));
}

void AdaptiveExecution::continue_if_recursive(size_t step) {
  const auto all = written_[step].rows > 0 ? recursion_after(stages_, step) : std::nullopt;
  if (!all) return;
  if (schedule_.is_open(*all))
    throw duckdb::IOException(
        "A worker was lost, and the last step of a recursion came out differently the second time. "
        "Run the query again");
  continue_recursion(stages_, *all);
  schedule_.tasks().reshape(shapes_of(stages_, tuning_));
}

bool AdaptiveExecution::is_lopsided(size_t stage) {
  const OutputSizes& sizes = sizes_of(stage);
  const double even =
      static_cast<double>(sizes.total().rows) / static_cast<double>(schedule_.workers().shares());
  return std::ranges::any_of(sizes.heavy_partitions(), [&](size_t partition) {
    const Size own = sizes.of({{0, sizes.tasks()}, {partition, partition + 1}});
    return static_cast<double>(own.rows) > kLopsided * even && own.bytes >= tuning_.min_task_bytes;
  });
}

const std::vector<Splitter>& AdaptiveExecution::splitters_for(const AssignRanges& ranges) {
  const auto [known, is_new] = splitters_.try_emplace(ranges.stage);
  if (is_new) known->second = std::exchange(samples_[ranges.stage], {}).splitters(ranges.count);
  return known->second;
}

void AdaptiveExecution::apply_adaptive_rules(Stage& stage) {
  if (stage.reads.empty() || stage.loop || stage.is_limited()) return;
  const Plan sized = transform_up(stage.fragment, [&](const Plan& node) {
    const auto* read = node->as<Read>();
    if (!read || !schedule_.tasks().is_complete(read->stage)) return node;
    const Size size = sizes_of(read->stage).total();
    Read own = *read;
    own.true_bytes = size.bytes;
    return make_node(std::move(own), {}, static_cast<double>(size.rows));
  });
  const Plan changed = tuning_.by_rules(sized, [&](const Read& read) {
    const Output& output = stages_[read.stage].output;
    if (stage.tasks == 1) return Exchange();
    if (read.kind == Exchange::Kind::broadcast) return Exchange{read.kind};
    if (read.kind != Exchange::Kind::shuffle) return Exchange{Exchange::Kind::split};
    return Exchange{read.kind, output.hash_keys, output.recodings};
  });
  if (changed != sized) set_fragment(stage, changed);
}

void AdaptiveExecution::open(size_t stage) {
  const bool is_planned = !stages_[stage].on_head && !stages_[stage].relays;
  if (is_planned && tuning_.by_rules) apply_adaptive_rules(stages_[stage]);
  const size_t busy = is_planned ? share_out(stage) : stages_[stage].tasks;
  schedule_.open(stage, busy);
  const size_t readers = std::min(busy, schedule_.workers().count());
  if (!is_planned || !tuning_.features.relay_broadcasts || readers < kLeastRelayedReaders) return;
  for (const Broadcast& from : stages_[stage].broadcasts()) {
    if (!is_worth_relaying(from, readers)) continue;
    const auto [relay, is_new] = relays_.try_emplace(from, stages_.size());
    if (is_new) {
      const Read read{.stage = from.stage, .types = stages_[from.stage].fragment->types};
      stages_.push_back(
          {.fragment = make_node(read, {}), .tasks = copies_for(readers), .relays = from});
    }
    stages_[stage].through_relay.insert(*relay);
  }
  if (!stages_[stage].through_relay.empty()) schedule_.tasks().reshape(shapes_of(stages_, tuning_));
}

size_t AdaptiveExecution::holders_of(size_t stage) const {
  std::set<size_t> holders;
  for (size_t task = 0; task < stages_[stage].tasks; ++task) {
    const auto* outcome = schedule_.tasks().outcome({stage, task});
    if (outcome && !outcome->is_on_the_head()) holders.insert(outcome->worker);
  }
  return holders.size();
}

bool AdaptiveExecution::is_worth_relaying(Broadcast from, size_t readers) {
  const size_t holders = holders_of(from.stage);
  if (holders == 0 || stages_[from.stage].is_limited()) return false;
  const KeySummary keys = from.key ? summary_of(from) : KeySummary();
  if (from.key && !keys.has_hashes) return false;
  const uint64_t each =
      (from.key ? keys.rows * sizeof(BloomFilter::Hash) : sizes_of(from.stage).total().bytes) /
      holders;
  return keys.rows >= kManyKeys || (holders >= kManyHolders && each < kLittleBytes) ||
         (holders < readers / copies_for(readers) && each * readers >= kMuchBytes);
}

size_t AdaptiveExecution::share_out(size_t stage) {
  Stage& own = stages_[stage];
  ShuffledSizes inputs;
  uint64_t bytes = 0;
  uint64_t requests = 0;
  const bool may_shrink = tuning_.may_resize() && may_use_fewer_tasks(own, stages_);
  for (const Read& read : own.reads) {
    if (read.kind == Exchange::Kind::gather && may_shrink)
      bytes += sizes_of(read.stage).total().bytes;
    if (read.kind != Exchange::Kind::shuffle) continue;
    if (stages_[read.stage].is_limited()) return own.tasks;
    bytes += (inputs[read.stage] = &sizes_of(read.stage))->total().bytes;
    requests += holders_of(read.stage);
  }
  if (own.tasks == 1) return own.tasks;
  const uint64_t least = std::max({tuning_.min_task_bytes / kShuffledByteCost,
                                   tuning_.min_task_bytes / kRequestShare * requests, uint64_t{1}});
  const size_t wanted =
      may_shrink ? schedule_.workers().capacity().tasks_for(bytes, least) : own.tasks;
  if (wanted > 1 && !inputs.empty() && tuning_.features.split_skew &&
      split_skew(own, inputs, least))
    return own.tasks;
  return use_fewer_tasks(own, wanted);
}

const OutputSizes& AdaptiveExecution::sizes_of(size_t stage) {
  const TaskGraph& tasks = schedule_.tasks();
  const auto known = sizes_.find(stage);
  if (known != sizes_.end() &&
      (known->second.first == tasks.version(stage) || !tasks.is_complete(stage)))
    return known->second.second;
  OutputSizes sizes(stages_[stage].output.partitions);
  for (size_t task = 0; task < stages_[stage].tasks; ++task) {
    const auto* outcome = tasks.outcome({stage, task});
    outcome ? sizes.add(outcome->written.size, outcome->written.heavy) : sizes.add({}, {});
  }
  return sizes_.insert_or_assign(stage, std::pair(tasks.version(stage), std::move(sizes)))
      .first->second.second;
}

KeySummary AdaptiveExecution::summary_of(Broadcast keys) const {
  const auto found = summaries_.find(keys);
  return found == summaries_.end() ? KeySummary{keys.stage, keys.key.value_or(0)} : found->second;
}

bool AdaptiveExecution::can_skip(const TaskOrder& order) const {
  const Stage& stage = stages_[order.id.stage];
  if (!tuning_.may_resize() || stage.relays) return false;
  return gives_nothing(*stage.fragment, [&](const Node& node) {
    if (const auto* filter = node.as<KeyFilter>()) {
      const KeySummary keys = summary_of({filter->stage, filter->key});
      return keys.rows == 0 && !(filter->nulls_match && keys.has_null);
    }
    const TaskInput& input = *input_for({node.as<Read>()->stage}, node.as<Read>()->kind, order);
    return input.size.rows == 0 && (!input.directory || input.directory->errors.empty());
  });
}

}  // namespace scoter
