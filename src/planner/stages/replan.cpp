#include "planner/stages/replan.hpp"

#include "plan/traits.hpp"
#include "scoter/placement.hpp"

namespace scoter {
namespace {

using Kind = Exchange::Kind;

bool is_broadcast(const Node& node) {
  if (const auto* read = node.as<Read>()) return read->kind == Kind::broadcast;
  return node.inputs.size() == 1 && is_broadcast(*node.inputs[0]);
}

bool takes_any_part(const Node& node, size_t input) {
  return node.traits->takes_any_rows || (node.as<Join>() && is_broadcast(*node.inputs[1 - input]));
}

bool reaches_freely(const Node& top, const Node& node) {
  if (&top == &node) return true;
  for (size_t i = 0; i < top.inputs.size(); ++i) {
    if (takes_any_part(top, i) && reaches_freely(*top.inputs[i], node)) return true;
  }
  return false;
}

const Read* chosen(const Node& join, size_t side, Kind kind) {
  const auto* read = join.inputs[side]->as<Read>();
  return read && read->kind == kind && read->by_estimate ? read : nullptr;
}

// Scans can be cut a little finer than they were planned.
bool may_run_as(const Stage& stage, size_t tasks) {
  constexpr size_t kMostFiner = 4;
  return stage.tasks == tasks ||
         (stage.tasks > 1 && tasks % stage.tasks == 0 && tasks / stage.tasks <= kMostFiner &&
          std::ranges::all_of(stage.reads,
                              [](const Read& read) { return read.kind == Kind::broadcast; }));
}

// The stage of a join's large side, if the join's own stage can take its operators over. It can't
// if another stage waits for its keys.
std::optional<size_t> absorbable(const Stages& stages, const Stage& stage, const Node& join,
                                 size_t small) {
  const auto* large = chosen(join, 1 - small, Kind::shuffle);
  if (!large || !chosen(join, small, Kind::shuffle) || !can_broadcast(*join.as<Join>(), small))
    return std::nullopt;
  const Stage& producer = stages[large->stage];
  const bool fits = may_run_as(producer, stage.tasks) && !producer.on_head && !producer.is_pinned &&
                    !producer.is_limited() && producer.output.summarized.empty() &&
                    may_move_rows(stage, join);
  return fits ? std::optional(large->stage) : std::nullopt;
}

void set_inputs(Stage& stage, const Plan& join, const std::vector<Plan>& inputs) {
  const std::function<Plan(const Plan&)> rebuild = [&](const Plan& node) {
    std::vector<Plan> own = node == join ? inputs : node->inputs;
    if (node != join) std::ranges::transform(own, own.begin(), rebuild);
    return with_inputs(node, std::move(own));
  };
  set_fragment(stage, rebuild(stage.fragment));
}

Plan read_of(size_t stage, Kind kind, const Node& like, size_t partitions = 1) {
  return make_node(
      Read{.stage = stage, .kind = kind, .types = like.types, .partitions = partitions}, {},
      like.rows);
}

//   Join                               Join
//     Shuffle from the large stage  =>   the large stage's operators
//     Shuffle from the small stage       Broadcast of all partitions of the small stage
void to_broadcast(Stage& stage, const Plan& join, size_t small, Stage& large) {
  auto inputs = join->inputs;
  inputs[small] =
      read_of(inputs[small]->as<Read>()->stage, Kind::broadcast, *inputs[small], stage.tasks);
  inputs[1 - small] = large.fragment;
  set_inputs(stage, join, inputs);
  stage.after.merge(large.after);
  stage.origins.merge(large.origins);
  large.tasks = 0;
  large.reads.clear();
}

//   Join                            Join
//     operators                 =>    Shuffle from a new stage with the operators
//     Broadcast from a stage          Shuffle from a new stage that reads that one
void to_shuffle(Stages& stages, size_t number, const Plan& join, size_t sent) {
  auto inputs = join->inputs;
  for (const size_t side : {0U, 1U}) {
    const Stage& stage = stages[number];
    Stage part{.tasks = stage.tasks, .output = {.partitions = stage.tasks}};
    for (const auto& condition : hash_conditions(*join->as<Join>()))
      part.output.hash_keys.push_back(side == 0 ? condition.left : condition.right);
    if (side == sent) {
      const size_t producer = inputs[side]->as<Read>()->stage;
      part.tasks = stages[producer].tasks;
      set_fragment(part, read_of(producer, Kind::gather, *inputs[side]));
    } else {
      part.after = stage.after;
      part.origins = stage.origins;
      set_fragment(part, inputs[side]);
    }
    inputs[side] = read_of(stages.size(), Kind::shuffle, *inputs[side]);
    stages.push_back(std::move(part));
  }
  set_inputs(stages[number], join, inputs);
}

std::vector<Plan> joins_of(const Stage& stage) {
  std::vector<Plan> joins;
  if (stage.tasks < 2) return joins;
  for_each_node(stage.fragment, [&](const Plan& node) {
    if (node->as<Join>()) joins.push_back(node);
  });
  return joins;
}

}  // namespace

void set_fragment(Stage& stage, Plan fragment) {
  stage.fragment = std::move(fragment);
  stage.reads.clear();
  for_each_node(stage.fragment, [&](const Plan& node) {
    if (const auto* read = node->as<Read>()) stage.reads.push_back(*read);
  });
}

bool may_move_rows(const Stage& stage, const Node& node) {
  return !stage.is_pinned && reaches_freely(*stage.fragment, node);
}

void wait_for_small_sides(Stages& stages, uint64_t broadcast_bytes) {
  if (broadcast_bytes == 0) return;
  for (const Stage& stage : stages) {
    for (const Plan& join : joins_of(stage)) {
      const size_t small = join->inputs[0]->rows < join->inputs[1]->rows ? 0 : 1;
      if (const auto large = absorbable(stages, stage, *join, small))
        stages[*large].after.insert(join->inputs[small]->as<Read>()->stage);
    }
  }
}

bool keep_groups_whole(Stages& stages, size_t finished) {
  bool has_changed = false;
  for (Stage& stage : stages) {
    if (stage.tasks != stages[finished].output.partitions) continue;
    const Plan plain = transform_up(stage.fragment, [&](const Plan& node) {
      const auto* choice = node->as<IfLopsided>();
      if (!choice || choice->stage != finished) return node;
      const Plan rows = read_of(finished, Kind::shuffle, *stages[finished].fragment);
      return std::visit([&](const auto& op) { return make_node(op, {rows}, node->rows); },
                        choice->otherwise);
    });
    if (plain == stage.fragment) continue;
    set_fragment(stage, plain);
    has_changed = true;
  }
  if (!has_changed) return false;
  const auto needed = producers_first(stages);
  for (size_t number = 1; number < stages.size(); ++number) {
    if (stages[number].relays || contains(needed, number)) continue;
    stages[number].tasks = 0;
    stages[number].reads.clear();
  }
  return true;
}

bool replan_join(Stages& stages, size_t finished, Size size, uint64_t broadcast_bytes,
                 size_t most_copies, const std::function<bool(size_t)>& has_begun) {
  for (size_t number = 1; number < stages.size(); ++number) {
    Stage& stage = stages[number];
    if (std::ranges::count(stage.reads, finished, &Read::stage) == 0 || has_begun(number)) continue;
    for (const Plan& join : joins_of(stage)) {
      for (const size_t side : {1U, 0U}) {
        const auto* read = join->inputs[side]->as<Read>();
        if (!read || read->stage != finished) continue;
        const Node& other = *join->inputs[1 - side];
        const size_t copies = std::min(stage.tasks, most_copies);
        const bool is_large = size.bytes > broadcast_bytes ||
                              is_too_many_copies(static_cast<double>(size.rows), copies, other);
        if (chosen(*join, side, Kind::broadcast) && is_large &&
            !hash_conditions(*join->as<Join>()).empty() && may_move_rows(stage, *join)) {
          to_shuffle(stages, number, join, side);
          return true;
        }
        const auto large = absorbable(stages, stage, *join, side);
        if (large && !has_begun(*large) && !is_large && size.bytes < broadcast_bytes &&
            static_cast<double>(size.bytes * (copies - 1)) <= other.bytes()) {
          to_broadcast(stage, join, side, stages[*large]);
          return true;
        }
      }
    }
  }
  return false;
}

}  // namespace scoter
