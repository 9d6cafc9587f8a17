// A recursion is cut one step at a time: each that gives rows has the stages of the next appended.
// One more stage waits for the newest, and gives the rows of all.
#include "plan/describe.hpp"
#include "plan/recursion.hpp"
#include "planner/stages/cut.hpp"
#include "planner/stages/cutter.hpp"
#include "planner/stages/replan.hpp"
#include "planner/stages/task_counts.hpp"

namespace scoter {

struct Loop {
  Snapshot snapshot;
  bool is_distinct = false;
  Plan step;       // in which all that doesn't change is shared
  Plan last_rows;  // as a shared node of that; may be null
  std::map<Plan, size_t> unchanging;
  int64_t steps = 0;
};

namespace {

// Beyond so many, the earlier steps are copied into one stage.
constexpr size_t kMostReadSteps = 16;

// A shuffle is kept after its rows have moved, so they are partitioned once.
Plan made_once(const Plan& node, std::set<Plan>& kept) {
  const auto* exchange = node->as<Exchange>();
  if (exchange ? exchange->kind != Exchange::Kind::shuffle : node->distribution.is_replicated())
    return with_inputs(node, {made_once(node->inputs[0], kept)});
  return *kept.insert(shared(node)).first;
}

Plan union_of(std::span<const Read> reads) {
  std::vector<Plan> inputs;
  for (const Read& read : reads) inputs.push_back(make_node(read, {}));
  return inputs.size() == 1 ? inputs[0] : make_node(Union{.ordered = false}, std::move(inputs));
}

Plan with_step(const Plan& rows, int64_t step) {
  Project project;
  for (size_t i = 0; i < rows->types.size(); ++i)
    project.expressions.push_back(column(rows->types, i));
  project.expressions.push_back(constant(Value::BIGINT(step)));
  return make_node(std::move(project), {rows});
}

}  // namespace

size_t Cutter::add_fragment(Plan fragment) {
  Stage stage{.tasks = snapshot_.default_tasks(), .is_pinned = true};
  set_fragment(stage, std::move(fragment));
  stages_.push_back(std::move(stage));
  return stages_.size() - 1;
}

// For a UNION, all steps are hashed alike on all columns, so a task finds its earlier rows at hand.
size_t Cutter::add_rows(const Plan& rows, const Loop& loop, std::span<const Read> earlier) {
  const size_t tasks = count_tasks(*rows, snapshot_);
  const bool is_pinned = pinned_count(*rows, snapshot_).has_value();
  if (!loop.is_distinct) return add_stage(with_step(rows, loop.steps), tasks, {}, is_pinned);
  const Columns all = column_range(0, rows->types.size());
  const size_t shuffled =
      add_stage(make_node(Aggregate{.groups = all, .step = Aggregate::Step::partial}, {rows}),
                tasks, {snapshot_.default_tasks(), all}, is_pinned);
  Plan fresh =
      make_node(Aggregate{.groups = all},
                {make_node(Read{shuffled, Exchange::Kind::shuffle, rows->types}, {}, rows->rows)});
  if (!earlier.empty()) {
    Join unseen{JoinType::RIGHT_ANTI};
    for (const size_t own : all)
      unseen.conditions.push_back({own, own, ExpressionType::COMPARE_NOT_DISTINCT_FROM});
    fresh = make_node(std::move(unseen), {union_of(earlier), fresh});
  }
  return add_fragment(with_step(fresh, loop.steps));
}

size_t Cutter::add_recursion(const Node& node) {
  const auto& [id, is_distinct] = *node.as<Recursion>();
  Loop loop{snapshot_, is_distinct};
  loop.snapshot.context = nullptr;
  const auto changing = changing_nodes(node.inputs[1], id);
  std::set<Plan> kept;
  std::map<Plan, Plan> rewritten;
  const std::function<Plan(const Plan&)> prepare = [&](const Plan& own) {
    if (const auto known = rewritten.find(own); known != rewritten.end()) return known->second;
    if (!changing.contains(own)) return rewritten[own] = made_once(own, kept);
    if (own->as<LastRows>()) return loop.last_rows ? loop.last_rows : loop.last_rows = shared(own);
    if (own->on_head() || own->as<Scan>())
      throw duckdb::NotImplementedException("`%s` in the step of a recursion needs the head",
                                            describe(*own));
    auto inputs = own->inputs;
    std::ranges::transform(inputs, inputs.begin(), prepare);
    return rewritten[own] = with_inputs(own, std::move(inputs));
  };
  loop.step = prepare(node.inputs[1]);

  const Read first{.stage = add_rows(node.inputs[0], loop, {}), .types = node.types};
  std::set<size_t> keeps;
  for (const Plan& own : kept) keeps.insert(loop.unchanging[own] = shared_stage(own));
  const size_t all = add_fragment(make_node(first, {}));
  stages_[all].keeps = std::move(keeps);
  stages_[all].loop = std::make_shared<const Loop>(std::move(loop));
  continue_recursion(stages_, all);
  return all;
}

void Cutter::add_step(size_t recursion) {
  Loop loop = *stages_[recursion].loop;
  std::vector<Read> steps = stages_[recursion].reads;
  shared_ = loop.unchanging;
  shared_[loop.last_rows] = steps.back().stage;
  ++loop.steps;
  if (steps.size() > kMostReadSteps)
    steps = {{.stage = add_fragment(union_of(steps)), .types = steps[0].types}};
  steps.push_back({.stage = add_rows(loop.step, loop, steps), .types = steps[0].types});

  Stage& all = stages_[recursion];
  set_fragment(all, annotate(union_of(steps), {}, "and further steps, until one gives no rows"));
  all.after = {steps.back().stage};
  all.loop = std::make_shared<const Loop>(std::move(loop));
}

std::optional<size_t> recursion_after(const Stages& stages, size_t finished) {
  const auto found = std::ranges::find_if(stages, [&](const Stage& stage) {
    return stage.loop && stage.tasks > 0 && stage.reads.back().stage == finished;
  });
  return found == stages.end() ? std::nullopt : std::optional<size_t>(found - stages.begin());
}

void continue_recursion(Stages& stages, size_t recursion) {
  const auto loop = stages[recursion].loop;
  Cutter(loop->snapshot, stages).add_step(recursion);
}

}  // namespace scoter
