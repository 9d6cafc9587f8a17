#include "planner/stages/assignments.hpp"

#include "plan/traits.hpp"
#include "planner/stages/replan.hpp"
#include "scoter/placement.hpp"

namespace scoter {
namespace {

// Keys that are spread by chance stay well below this share of the mean.
constexpr double kSkewed = 1.25;
// Pieces cost copies of the other side, so they must shorten the longest task by this much.
constexpr double kLeastGain = 1.1;
// A join that is expected to give this many times its input does more work than its bytes tell.
constexpr double kGrowth = 4;

using Loads = std::vector<uint64_t>;

Loads totals(const Sizes& sizes, size_t partitions, uint64_t PartitionSize::* measure) {
  Loads loads(partitions);
  for (const auto& task : sizes) {
    for (size_t i = 0; i < task.size(); ++i) loads[i] += task[i].*measure;
  }
  return loads;
}

uint64_t sum(const Loads& loads) { return std::reduce(loads.begin(), loads.end()); }

bool works_by_its_shuffles(const Node& node) {
  const bool grows =
      node.as<Join>() && node.rows > kGrowth * std::max(node.inputs[0]->rows, node.inputs[1]->rows);
  return node.traits->works_by_bytes && !grows &&
         std::ranges::all_of(node.inputs,
                             [](const Plan& input) { return works_by_its_shuffles(*input); });
}

struct Deal {
  std::vector<Assignment> assignments;
  uint64_t longest = 0;
};

// A piece is what one task wrote. Unlike a range of rows, that is the same in each of its attempts.
// The largest goes first, each to the task that has least with it. An empty one needs a task too,
// because its writer may be redone with other rows.
Deal deal(const Sizes& skewed, const Loads& own, const Loads& other,
          const std::vector<bool>& is_hot) {
  const size_t tasks = own.size();
  Deal result{std::vector<Assignment>(tasks)};
  Loads loads(tasks);
  std::vector<Slice> pieces;
  for (size_t partition = 0; partition < tasks; ++partition) {
    for (size_t task = 0; is_hot[partition] && task < skewed.size(); ++task)
      pieces.push_back({task, partition});
    if (is_hot[partition]) continue;
    result.assignments[partition].partitions = {partition};
    loads[partition] = own[partition] + other[partition];
  }
  const auto rows = [&](Slice piece) { return skewed[piece.task][piece.partition].rows; };
  std::ranges::stable_sort(pieces, std::greater{}, rows);
  for (const Slice piece : pieces) {
    const auto load_with = [&](size_t task) {
      const bool has_other = std::ranges::count(result.assignments[task].pieces, piece.partition,
                                                &Slice::partition) > 0;
      return std::tuple(rows(piece) == 0 && !has_other,
                        loads[task] + rows(piece) + (has_other ? 0 : other[piece.partition]),
                        task != piece.task);
    };
    const size_t task = std::ranges::min(std::views::iota(size_t{0}, tasks), {}, load_with);
    loads[task] = std::get<1>(load_with(task));
    result.assignments[task].pieces.push_back(piece);
  }
  result.longest = std::ranges::max(loads);
  return result;
}

// The shuffled inputs that may be read in pieces.
std::vector<size_t> divisible_inputs(const Stage& stage, size_t shuffles) {
  const auto shuffled = [](const Plan& node) {
    return node->as<Read>() && node->as<Read>()->kind == Exchange::Kind::shuffle;
  };
  std::vector<size_t> found;
  for_each_node(stage.fragment, [&](const Plan& node) {
    if (node->inputs.size() != shuffles || !std::ranges::all_of(node->inputs, shuffled) ||
        !may_move_rows(stage, *node))
      return;
    for (size_t side = 0; side < shuffles; ++side) {
      const auto* join = node->as<Join>();
      const auto* sort = node->as<Sort>();
      if (join ? can_broadcast(*join, 1 - side) : sort && sort->partial)
        found.push_back(node->inputs[side]->as<Read>()->stage);
    }
  });
  return found;
}

}  // namespace

bool use_fewer_tasks(Stage& stage, const ShuffledSizes& inputs, uint64_t least_bytes) {
  if (stage.is_pinned || !works_by_its_shuffles(*stage.fragment)) return false;
  uint64_t bytes = 0;
  for (const auto& [producer, sizes] : inputs)
    bytes += sum(totals(sizes, stage.tasks, &PartitionSize::bytes));
  const size_t busy = std::max<uint64_t>(1, bytes / least_bytes);
  if (busy >= stage.tasks) return false;
  stage.assignments.resize(stage.tasks);
  for (size_t partition = 0; partition < stage.tasks; ++partition)
    stage.assignments[partition * busy / stage.tasks].partitions.push_back(partition);
  return true;
}

void split_skew(Stage& stage, const ShuffledSizes& inputs, uint64_t least_bytes) {
  std::optional<double> to_beat;
  for (const size_t skewed : divisible_inputs(stage, inputs.size())) {
    const Loads own = totals(inputs.at(skewed), stage.tasks, &PartitionSize::rows);
    const Loads bytes = totals(inputs.at(skewed), stage.tasks, &PartitionSize::bytes);
    Loads other(stage.tasks);
    for (const auto& [producer, sizes] : inputs) {
      if (producer != skewed) other = totals(sizes, stage.tasks, &PartitionSize::rows);
    }
    const double mean = static_cast<double>(sum(own)) / static_cast<double>(stage.tasks);
    std::vector<bool> is_hot(stage.tasks);
    uint64_t longest = 0;
    for (size_t i = 0; i < stage.tasks; ++i) {
      is_hot[i] = static_cast<double>(own[i]) > kSkewed * mean && bytes[i] >= least_bytes;
      longest = std::max(longest, own[i] + other[i]);
    }
    Deal dealt = deal(inputs.at(skewed), own, other, is_hot);
    if (static_cast<double>(dealt.longest) >=
        to_beat.value_or(static_cast<double>(longest) / kLeastGain))
      continue;
    to_beat = static_cast<double>(dealt.longest);
    stage.assignments = std::move(dealt.assignments);
    stage.skewed_input = skewed;
  }
}

bool gives_nothing(const Node& node, const std::function<bool(const Node&)>& is_empty) {
  if ((node.as<Read>() || node.as<KeyFilter>()) && is_empty(node)) return true;
  const auto is_nothing = [&](const Plan& input) { return gives_nothing(*input, is_empty); };
  switch (node.traits->empty) {
    case Empty::with_any_input:
      return std::ranges::any_of(node.inputs, is_nothing);
    case Empty::with_all_inputs:
      return std::ranges::all_of(node.inputs, is_nothing);
    case Empty::with_left:
      return is_nothing(node.inputs[0]);
    case Empty::with_right:
      return is_nothing(node.inputs[1]);
    case Empty::never:
      break;
  }
  return false;
}

}  // namespace scoter
