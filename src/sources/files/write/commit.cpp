#include "sources/files/write/commit.hpp"

#include <duckdb/execution/operator/helper/physical_materialized_collector.hpp>
#include <duckdb/main/prepared_statement_data.hpp>
#include <duckdb/parallel/pipeline.hpp>

#include "base/timeout.hpp"
#include "plan/duckdb_plan.hpp"
#include "sources/files/read/consistent_reads.hpp"

namespace scoter {
namespace {

using duckdb::PhysicalOperator;
using Rebind = duckdb::RebindQueryInfo;

// Under any name but kCommitName, lifting leaves the writer on the head.
constexpr const char* kHeadCommitName = "SCOTER_COMMIT_ON_HEAD";

class Writing final : public duckdb::ClientContextState {
 public:
  static Writing& of(ClientContext& context) {
    return *context.registered_state->GetOrCreate<Writing>("scoter_writing");
  }

  Rebind OnExecutePrepared(ClientContext&, duckdb::PreparedStatementCallbackInfo& info,
                           Rebind) override {
    return rebind(info.prepared_statement);
  }
  Rebind OnRebindPreparedStatement(ClientContext&, duckdb::BindPreparedStatementCallbackInfo& info,
                                   Rebind) override {
    return rebind(info.prepared_statement);
  }

  void end() {
    if (const auto ended = std::exchange(sink, nullptr)) ended->end();
  }
  ~Writing() override { end(); }

  std::shared_ptr<scoter::Sink> sink;  // once it has begun

 private:
  static Rebind rebind(const duckdb::PreparedStatementData& prepared) {
    const bool may_write = prepared.statement_type == duckdb::StatementType::COPY_STATEMENT ||
                           prepared.statement_type == duckdb::StatementType::EXPLAIN_STATEMENT;
    return may_write ? Rebind::ATTEMPT_TO_REBIND : Rebind::DO_NOT_REBIND;
  }
};

// DuckDB turns an interrupt into an error up to the moment at which it takes the result, and
// Python's client drops a query on Ctrl-C while other threads still run it. So a commit inside any
// operator could be reported as cancelled.
class CommittingCollector final : public duckdb::PhysicalMaterializedCollector {
 public:
  CommittingCollector(duckdb::PhysicalPlan& owner, duckdb::PreparedStatementData& statement,
                      ClientContext& context)
      : PhysicalMaterializedCollector(owner, statement, /*parallel=*/false), context_(context) {}

  duckdb::unique_ptr<duckdb::QueryResult> GetResult(duckdb::GlobalSinkState& state) const override {
    try {
      auto result = PhysicalMaterializedCollector::GetResult(state);
      stop_reading(context_);
      if (const auto& sink = Writing::of(context_).sink) sink->commit(context_);
      return result;
    } catch (const std::exception& error) {
      return make_uniq<duckdb::MaterializedQueryResult>(duckdb::ErrorData(error));
    }
  }

 private:
  ClientContext& context_;
};

bool commits(const PhysicalOperator& op) {
  if (op.type == duckdb::PhysicalOperatorType::EXTENSION && op.GetName() == kCommitName)
    return true;
  return std::ranges::any_of(op.GetChildren(), [](const auto& child) { return commits(child); });
}

// DuckDB 1.5.1 takes a reference to one that the plan owns.
using Collector = duckdb::get_result_collector_t::result_type;

template <class Made = Collector>
Made committing_collector(ClientContext& context, duckdb::PreparedStatementData& statement) {
  if constexpr (std::is_reference_v<Made>) {
    return statement.physical_plan->Make<CommittingCollector>(statement, context);
  } else {
    return Made(make_uniq<CommittingCollector>(*statement.physical_plan, statement, context));
  }
}

// Stands in a connection's configuration from planning until the next statement starts to run.
struct ChooseCollector {
  duckdb::get_result_collector_t previous;

  Collector operator()(ClientContext& context, duckdb::PreparedStatementData& statement) const {
    context.config.get_result_collector = previous;  // DuckDB calls a copy
    if (commits(statement.physical_plan->Root())) return committing_collector(context, statement);
    return previous ? previous(context, statement)
                    : duckdb::PhysicalResultCollector::GetResultCollector(context, statement);
  }
};

struct Rows final : duckdb::GlobalSinkState {
  std::vector<Sink::Row> rows;
  size_t given = 0;
};

class PhysicalCommit final : public PhysicalOperator {
 public:
  PhysicalCommit(duckdb::PhysicalPlan& plan, Types own_types, PhysicalOperator& input,
                 std::shared_ptr<scoter::Sink> sink)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, std::move(own_types), 1),
        sink_(std::move(sink)) {
    children.push_back(input);
  }

  std::string GetName() const override { return kCommitName; }
  bool IsSink() const override { return true; }
  bool IsSource() const override { return true; }
  bool SinkOrderDependent() const override { return true; }

  // The one call that comes before any row moves, and only if the statement really runs.
  void BuildPipelines(duckdb::Pipeline& current, duckdb::MetaPipeline& meta) override {
    ClientContext& context = current.GetClientContext();
    Writing::of(context).sink = sink_;
    within_timeout(context, [&] { sink_->begin(context); });
    PhysicalOperator::BuildPipelines(current, meta);
  }

  duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(ClientContext&) const override {
    return make_uniq<Rows>();
  }

  duckdb::SinkResultType Sink(duckdb::ExecutionContext&, DataChunk& chunk,
                              duckdb::OperatorSinkInput& input) const override {
    for (idx_t row = 0; row < chunk.size(); ++row) {
      auto& values = input.global_state.Cast<Rows>().rows.emplace_back();
      for (const auto& column : chunk.data) values.push_back(column.GetValue(row));
    }
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

  duckdb::SinkFinalizeType Finalize(duckdb::Pipeline&, duckdb::Event&, ClientContext& context,
                                    duckdb::OperatorSinkFinalizeInput& input) const override {
    auto& rows = input.global_state.Cast<Rows>().rows;
    sink_->prepare(context, rows);
    rows = sink_->result(rows);
    return duckdb::SinkFinalizeType::READY;
  }

 protected:
  duckdb::SourceResultType GetDataInternal(duckdb::ExecutionContext&, DataChunk& chunk,
                                           duckdb::OperatorSourceInput&) const override {
    auto& result = sink_state->Cast<Rows>();
    chunk.SetCardinality(std::min<idx_t>(result.rows.size() - result.given, STANDARD_VECTOR_SIZE));
    for (idx_t row = 0; row < chunk.size(); ++row, ++result.given) {
      for (idx_t i = 0; i < types.size(); ++i)
        chunk.SetValue(i, row, result.rows[result.given].at(i));
    }
    return result.given < result.rows.size() ? duckdb::SourceResultType::HAVE_MORE_OUTPUT
                                             : duckdb::SourceResultType::FINISHED;
  }

 private:
  std::shared_ptr<scoter::Sink> sink_;
};

class LogicalCommit final : public duckdb::LogicalExtensionOperator {
 public:
  LogicalCommit(std::shared_ptr<Sink> sink, Types result_types, bool spreads)
      : sink_(std::move(sink)), result_types_(std::move(result_types)), spreads_(spreads) {}

  std::string GetName() const override { return spreads_ ? kCommitName : kHeadCommitName; }
  bool SupportSerialization() const override { return false; }
  Bindings GetColumnBindings() override { return GenerateColumnBindings(0, result_types_.size()); }

  PhysicalOperator& CreatePlan(ClientContext&, duckdb::PhysicalPlanGenerator& planner) override {
    return planner.Make<PhysicalCommit>(result_types_, planner.CreatePlan(*children[0]), sink_);
  }

 protected:
  void ResolveTypes() override { types = result_types_; }

 private:
  std::shared_ptr<Sink> sink_;
  Types result_types_;
  bool spreads_;
};

}  // namespace

OwnedOperator with_commit(ClientContext& context, OwnedOperator writer, std::shared_ptr<Sink> sink,
                          Types types, bool spreads) {
  auto& collector = context.config.get_result_collector;
  if (!collector.target<ChooseCollector>()) collector = ChooseCollector{collector};
  auto commit = make_uniq<LogicalCommit>(std::move(sink), std::move(types), spreads);
  commit->AddChild(std::move(writer));
  return commit;
}

void end_write(ClientContext& context) { Writing::of(context).end(); }

void replan_prepared_writes(ClientContext& context) { Writing::of(context); }

}  // namespace scoter
