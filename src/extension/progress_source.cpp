#include "extension/progress_source.hpp"

namespace scoter {
namespace {

// One without a function is the sink.
class PhysicalProgress final : public duckdb::PhysicalOperator {
 public:
  PhysicalProgress(duckdb::PhysicalPlan& plan, std::function<double()> progress)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, {LogicalTypeId::BOOLEAN},
                         progress ? kMostWeight : 0),
        progress_(std::move(progress)) {}

  std::string GetName() const override { return "SCOTER_PROGRESS"; }
  bool IsSink() const override { return !progress_; }
  bool IsSource() const override { return true; }
  duckdb::ProgressData GetProgress(ClientContext&, duckdb::GlobalSourceState&) const override {
    return {.done = progress_(), .total = 1};
  }

 protected:
  duckdb::SourceResultType GetDataInternal(duckdb::ExecutionContext&, DataChunk&,
                                           duckdb::OperatorSourceInput&) const override {
    return duckdb::SourceResultType::FINISHED;
  }

 private:
  static constexpr idx_t kMostWeight = idx_t{1} << 48U;

  std::function<double()> progress_;
};

}  // namespace

duckdb::PhysicalOperator& plan_progress(duckdb::PhysicalPlanGenerator& planner,
                                        std::function<double()> progress) {
  auto& sink = planner.Make<PhysicalProgress>(nullptr);
  sink.children.push_back(planner.Make<PhysicalProgress>(std::move(progress)));
  return sink;
}

}  // namespace scoter
