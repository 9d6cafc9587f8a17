#include "sources/databases/write/change_operator.hpp"

#include "base/timeout.hpp"
#include "sources/databases/write/writer.hpp"

namespace scoter {
namespace {

struct Writing final : duckdb::GlobalSinkState, duckdb::GlobalSourceState {
  explicit Writing(std::shared_ptr<Writer> own) : writer(std::move(own)) {}

  std::shared_ptr<Writer> writer;
};

class PhysicalChange final : public duckdb::PhysicalOperator {
 public:
  PhysicalChange(duckdb::PhysicalPlan& plan, Change change, std::optional<Inside> inside,
                 bool reads, bool keeps_order)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, {LogicalTypeId::BIGINT}, 1),
        change_(std::move(change)),
        inside_(std::move(inside)),
        reads_(reads),
        keeps_order_(keeps_order) {}

  std::string GetName() const override { return "SCOTER_CHANGE"; }
  duckdb::InsertionOrderPreservingMap<std::string> ParamsToString() const override {
    duckdb::InsertionOrderPreservingMap<std::string> parameters;
    parameters["Change"] = change_.describe();
    if (inside_) parameters["SQL"] = inside_->sql;
    return parameters;
  }

  bool IsSink() const override { return !inside_; }
  bool ParallelSink() const override { return !keeps_order_; }
  bool SinkOrderDependent() const override { return keeps_order_; }
  duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(
      ClientContext& context) const override {
    return make_uniq<Writing>(Writer::make(context, change_, inside_, reads_));
  }
  duckdb::SinkResultType Sink(duckdb::ExecutionContext&, DataChunk& chunk,
                              duckdb::OperatorSinkInput& input) const override {
    return static_cast<Writing&>(input.global_state).writer->put(chunk, input.interrupt_state)
               ? duckdb::SinkResultType::NEED_MORE_INPUT
               : duckdb::SinkResultType::BLOCKED;
  }

  bool IsSource() const override { return true; }
  duckdb::unique_ptr<duckdb::GlobalSourceState> GetGlobalSourceState(
      ClientContext& context) const override {
    return make_uniq<Writing>(inside_ ? Writer::make(context, change_, inside_, true) : nullptr);
  }
  duckdb::ProgressData GetProgress(ClientContext&, duckdb::GlobalSourceState&) const override {
    return {.done = 0, .total = 1};
  }

 protected:
  duckdb::SourceResultType GetDataInternal(duckdb::ExecutionContext&, DataChunk& chunk,
                                           duckdb::OperatorSourceInput& input) const override {
    const Writing& own =
        inside_ ? static_cast<Writing&>(input.global_state) : static_cast<Writing&>(*sink_state);
    const auto changed = own.writer->finish(input.interrupt_state);
    if (!changed) return duckdb::SourceResultType::BLOCKED;
    chunk.SetValue(0, 0, Value::BIGINT(static_cast<int64_t>(*changed)));
    chunk.SetCardinality(1);
    return duckdb::SourceResultType::FINISHED;
  }

 private:
  Change change_;
  std::optional<Inside> inside_;
  bool reads_;
  bool keeps_order_;
};

}  // namespace

// The optimizer keeps the columns that an operator refers to.
LogicalChange::LogicalChange(Change change, OwnedOperator rows, bool reads, idx_t table_index)
    : change_(std::move(change)), reads_(reads), table_index_(table_index) {
  rows->ResolveOperatorTypes();
  for (size_t i = 0; const ColumnBinding& column : rows->GetColumnBindings())
    expressions.push_back(make_uniq<duckdb::BoundColumnRefExpression>(rows->types[i++], column));
  AddChild(std::move(rows));
}

OwnedOperator& LogicalChange::take_query(duckdb::Binder& binder) {
  auto columns = make_uniq<duckdb::LogicalProjection>(binder.GenerateTableIndex(),
                                                      std::exchange(expressions, {}));
  columns->SetEstimatedCardinality(children[0]->EstimateCardinality(binder.context));
  columns->AddChild(std::move(children[0]));
  return children[0] = std::move(columns);
}

void LogicalChange::run_inside(Inside statement) {
  inside_ = std::move(statement);
  children.clear();
}

std::string LogicalChange::describe() const {
  if (!inside_) return change_.describe() + ", by its bulk path, with the rows of:\n";
  return std::format("{}, wholly in the source:\n{}\n", change_.describe(), inside_->sql);
}

duckdb::PhysicalOperator& LogicalChange::CreatePlan(ClientContext& context,
                                                    duckdb::PhysicalPlanGenerator& planner) {
  SourceTransactions::of(context).expect_changes(change_.source);
  watch_timeout(context);
  auto* rows = inside_ ? nullptr : &planner.CreatePlan(*children[0]);
  const bool keeps_order = rows && change_.kind == Change::Kind::insert &&
                           duckdb::PhysicalPlanGenerator::PreserveInsertionOrder(context, *rows);
  auto& own = planner.Make<PhysicalChange>(change_, inside_, reads_, keeps_order);
  if (rows) own.children.push_back(*rows);
  return own;
}

}  // namespace scoter
