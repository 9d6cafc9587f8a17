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

constexpr size_t kMostHotPartitions = 16;

// Each piece makes files of its own, and a lake keeps them for long.
constexpr uint64_t kLeastBytesForALake = uint64_t{256} << 20U;

bool writes_a_lake(const Node& node) { return node.as<Write>() && node.as<Write>()->is_for_a_lake; }

bool works_by_its_shuffles(const Node& node) {
  const bool grows =
      node.as<Join>() && node.rows > kGrowth * std::max(node.inputs[0]->rows, node.inputs[1]->rows);
  const bool gathers = node.as<Read>() && node.as<Read>()->kind == Exchange::Kind::gather;
  return (node.traits->works_by_bytes || gathers) && !grows &&
         std::ranges::all_of(node.inputs,
                             [](const Plan& input) { return works_by_its_shuffles(*input); });
}

struct Deal {
  std::vector<Assignment> assignments;
  uint64_t longest = 0;
};

// A piece is what neighbouring tasks wrote. Unlike a range of rows, that is the same in each of
// their attempts. The task that has least takes writers until it has an even share. An empty writer
// needs a task too, because it may be redone with other rows.
Deal deal(const OutputSizes& skewed, const OutputSizes* other, std::span<const size_t> hot,
          size_t tasks, uint64_t least_rows) {
  const auto rows_of = [](const OutputSizes* input, size_t partition) {
    return input ? input->of({{0, input->tasks()}, {partition, partition + 1}}).rows : 0;
  };
  Deal result{std::vector<Assignment>(tasks)};
  std::set<std::pair<uint64_t, size_t>> loads;
  for (size_t task = 0; task < tasks; ++task) {
    const bool is_hot = std::ranges::count(hot, task) > 0;
    if (!is_hot) result.assignments[task].partitions = {task, task + 1};
    loads.emplace(is_hot ? 0 : rows_of(&skewed, task) + rows_of(other, task), task);
  }
  const uint64_t even =
      std::max((skewed.total().rows + (other ? other->total().rows : 0)) / tasks, least_rows);
  for (const size_t partition : hot) {
    const uint64_t copied = rows_of(other, partition);
    const auto rows_from = [&](size_t writer) {
      return skewed.of({{writer, writer + 1}, {partition, partition + 1}}).rows;
    };
    for (size_t writer = 0; writer < skewed.tasks();) {
      auto [load, task] = loads.extract(loads.begin()).value();
      const size_t first = writer;
      load += copied + rows_from(writer++);
      while (writer < skewed.tasks() &&
             (rows_from(writer) == 0 || load + (rows_from(writer) / 2) <= even))
        load += rows_from(writer++);
      result.assignments[task].pieces.push_back({{first, writer}, {partition, partition + 1}});
      loads.emplace(load, task);
    }
  }
  result.longest = loads.rbegin()->first;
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
      if (join ? can_broadcast(*join, 1 - side)
               : (sort && sort->partial && !sort->in_ranges) || writes_a_lake(*node))
        found.push_back(node->inputs[side]->as<Read>()->stage);
    }
  });
  return found;
}

}  // namespace

void OutputSizes::add(Size all, std::span<const HeavyPartition> heavy) {
  Size even = all;
  for (const HeavyPartition& own : heavy) even = even - own.size;
  const size_t others = partitions_ - std::min(heavy.size(), partitions_ - 1);
  const Size each = even.times(1, others);
  for (const auto& [partition, size] : heavy) excess_[{partition, tasks()}] = size - each;
  even_before_.push_back(even_before_.back() + even.times(partitions_, others));
  before_.push_back(before_.back() + all);
}

Size OutputSizes::of_tasks(IndexRange tasks) const {
  return before_[tasks.last] - before_[tasks.first];
}

Size OutputSizes::of(const Slice& slice) const {
  const auto& [tasks, partitions] = slice;
  if (partitions.size() == partitions_) return of_tasks(tasks);
  Size size =
      (even_before_[tasks.last] - even_before_[tasks.first]).times(partitions.size(), partitions_);
  const auto end = excess_.lower_bound({partitions.last - 1, tasks.last});
  for (auto own = excess_.lower_bound({partitions.first, tasks.first}); own != end; ++own) {
    if (tasks.contains(own->first.second)) size = size + own->second;
  }
  size.rows = std::max(size.rows, std::min<uint64_t>(of_tasks(tasks).rows, 1));
  return size;
}

std::vector<size_t> OutputSizes::heavy_partitions() const {
  std::vector<size_t> found;
  for (const auto& [partition, task] : std::views::keys(excess_)) {
    if (found.empty() || found.back() != partition) found.push_back(partition);
  }
  return found;
}

// A gather of one task's rows for each task is as good as a shuffle. Under a limit, it isn't worth
// waiting for all of them.
bool may_use_fewer_tasks(const Stage& stage, const Stages& stages) {
  const auto fits = [&](const Read& read) {
    const Stage& producer = stages[read.stage];
    return read.kind != Exchange::Kind::gather ||
           (producer.tasks == stage.tasks && !read.merges && !read.sorted &&
            !producer.is_limited() && !stage.is_limited());
  };
  return stage.tasks > 1 && !stage.on_head && !stage.relays && !stage.is_pinned &&
         !stage.keeps_its_tasks && std::ranges::all_of(stage.reads, fits) &&
         works_by_its_shuffles(*stage.fragment);
}

size_t use_fewer_tasks(Stage& stage, size_t wanted) {
  // The task with the most partitions sets the pace, so the others get as many.
  const size_t each = std::max<size_t>((stage.tasks + (wanted / 2)) / wanted, 1);
  const size_t busy = (stage.tasks + each - 1) / each;
  if (busy == stage.tasks) return busy;
  stage.assignments.assign(stage.tasks, {.gathers_the_same = true});
  for (size_t task = 0; task < busy; ++task)
    stage.assignments[task].partitions = IndexRange::part(task, busy, stage.tasks);
  return busy;
}

bool split_skew(Stage& stage, const ShuffledSizes& inputs, uint64_t least_bytes) {
  const uint64_t least_piece = writes_a_lake(*stage.fragment) ? kLeastBytesForALake : 0;
  least_bytes = std::max(least_bytes, 2 * least_piece);
  std::optional<double> to_beat;
  for (const size_t skewed : divisible_inputs(stage, inputs.size())) {
    const OutputSizes& own = *inputs.at(skewed);
    const OutputSizes* other = nullptr;
    for (const auto& [producer, sizes] : inputs) other = producer == skewed ? other : sizes;
    const double mean = static_cast<double>(own.total().rows) / static_cast<double>(stage.tasks);
    std::multimap<uint64_t, size_t, std::greater<>> by_rows;
    uint64_t longest = 0;
    for (const size_t partition : own.heavy_partitions()) {
      const IndexRange one{partition, partition + 1};
      const Size size = own.of({{0, own.tasks()}, one});
      if (static_cast<double>(size.rows) <= kSkewed * mean || size.bytes < least_bytes) continue;
      by_rows.emplace(size.rows, partition);
      longest =
          std::max(longest, size.rows + (other ? other->of({{0, other->tasks()}, one}).rows : 0));
    }
    if (by_rows.empty()) continue;
    std::vector<size_t> hot;
    std::ranges::copy(by_rows | std::views::values | std::views::take(kMostHotPartitions),
                      std::back_inserter(hot));
    Deal dealt =
        deal(own, other, hot, stage.tasks, own.total().times(least_piece, own.total().bytes).rows);
    if (static_cast<double>(dealt.longest) >=
        to_beat.value_or(static_cast<double>(longest) / kLeastGain))
      continue;
    to_beat = static_cast<double>(dealt.longest);
    stage.assignments = std::move(dealt.assignments);
    stage.skewed_input = skewed;
  }
  return to_beat.has_value();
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
