#include "execution/lower/window_guard.hpp"

#include <duckdb/execution/operator/aggregate/physical_window.hpp>

#include "scoter/expression.hpp"

namespace scoter {
namespace {

// Makes a pipeline's state only when its first rows come.
class LateWindow final : public duckdb::PhysicalWindow {
 public:
  using PhysicalWindow::PhysicalWindow;

  duckdb::unique_ptr<duckdb::LocalSinkState> GetLocalSinkState(
      duckdb::ExecutionContext&) const override {
    return make_uniq<Late>();
  }

  duckdb::SinkResultType Sink(duckdb::ExecutionContext& context, DataChunk& chunk,
                              duckdb::OperatorSinkInput& input) const override {
    auto& state = input.local_state.Cast<Late>().state;
    if (!state) state = PhysicalWindow::GetLocalSinkState(context);
    duckdb::OperatorSinkInput own{input.global_state, *state, input.interrupt_state};
    return PhysicalWindow::Sink(context, chunk, own);
  }

  duckdb::SinkCombineResultType Combine(duckdb::ExecutionContext& context,
                                        duckdb::OperatorSinkCombineInput& input) const override {
    auto& state = input.local_state.Cast<Late>().state;
    if (!state) return duckdb::SinkCombineResultType::FINISHED;
    duckdb::OperatorSinkCombineInput own{input.global_state, *state, input.interrupt_state};
    return PhysicalWindow::Combine(context, own);
  }

 private:
  struct Late final : duckdb::LocalSinkState {
    duckdb::unique_ptr<duckdb::LocalSinkState> state;
  };
};

// One logical window becomes a chain of windows, perhaps below a projection.
duckdb::PhysicalOperator& with_late_windows(duckdb::PhysicalPlanGenerator& planner,
                                            duckdb::PhysicalOperator& op) {
  using enum duckdb::PhysicalOperatorType;
  if (op.type != WINDOW && op.type != PROJECTION) return op;
  op.children[0] = with_late_windows(planner, op.children[0]);
  if (op.type != WINDOW || !op.SinkOrderDependent() || dynamic_cast<LateWindow*>(&op)) return op;
  auto& late = planner.Make<LateWindow>(
      op.types, std::move(op.Cast<duckdb::PhysicalWindow>().select_list), op.estimated_cardinality);
  late.children.push_back(op.children[0]);
  return late;
}

class GuardedWindow final : public duckdb::LogicalExtensionOperator {
 public:
  explicit GuardedWindow(OwnedOperator window) { children.push_back(std::move(window)); }

  Bindings GetColumnBindings() override { return children[0]->GetColumnBindings(); }
  bool SupportSerialization() const override { return false; }
  duckdb::PhysicalOperator& CreatePlan(ClientContext&,
                                       duckdb::PhysicalPlanGenerator& planner) override {
    return with_late_windows(planner, planner.CreatePlan(*children[0]));
  }

 protected:
  void ResolveTypes() override { types = children[0]->types; }
};

bool has_no_keys(const OwnedExpression& expression) {
  const auto& window = expression->Cast<duckdb::BoundWindowExpression>();
  return window.partitions.empty() && window.orders.empty();
}

}  // namespace

void guard_windows(OwnedOperator& plan) {
  for (auto& child : plan->children) guard_windows(child);
  if (plan->type != LogicalOperatorType::LOGICAL_WINDOW ||
      std::ranges::none_of(plan->expressions, has_no_keys))
    return;
  plan = make_uniq<GuardedWindow>(std::move(plan));
  plan->ResolveOperatorTypes();
}

}  // namespace scoter
