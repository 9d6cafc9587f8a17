#include "sources/databases/read/remote_operator.hpp"

#include <duckdb/parallel/meta_pipeline.hpp>

#include "sources/databases/read/prefetch.hpp"

namespace scoter {
namespace {

using duckdb::SourceResultType;

// A source takes about as long to parse a longer list as to send the rows that it would spare.
constexpr size_t kMostKeys = 10'000;

// Local, so that the statement stops as soon as a limit above has ended the pipeline.
struct RemoteScanState final : duckdb::LocalSourceState {
  ~RemoteScanState() override {
    if (prefetch) prefetch->stop();
  }

  std::shared_ptr<Prefetch> prefetch;
  std::unique_ptr<DataChunk> current;
};

struct Collected final : duckdb::GlobalSinkState {
  std::vector<Keys> keys;
};

class PhysicalRemote final : public duckdb::PhysicalOperator {
 public:
  PhysicalRemote(duckdb::PhysicalPlan& plan, Types own_types, RemoteReading reading,
                 SourceTransaction::Claim claim, idx_t rows)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, std::move(own_types), rows),
        reading_(std::move(reading)),
        claim_(std::move(claim)) {}

  std::string GetName() const override { return "SCOTER_REMOTE"; }
  duckdb::InsertionOrderPreservingMap<std::string> ParamsToString() const override {
    duckdb::InsertionOrderPreservingMap<std::string> parameters;
    parameters["Source"] = reading_.query.source.name;
    parameters["SQL"] = reading_.query.sql;
    return parameters;
  }

  bool IsSink() const override { return reading_.keyed != nullptr; }
  duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(ClientContext&) const override {
    auto collected = make_uniq<Collected>();
    for (const KeyTest& test : reading_.keyed->key_tests())
      collected->keys.push_back({.is_range = test.comparison != ExpressionType::COMPARE_EQUAL});
    return collected;
  }
  duckdb::SinkResultType Sink(duckdb::ExecutionContext&, DataChunk& chunk,
                              duckdb::OperatorSinkInput& input) const override {
    for (idx_t column = 0; auto& [values, is_range] : input.global_state.Cast<Collected>().keys) {
      for (idx_t row = 0; row < chunk.size(); ++row) {
        if (Value key = chunk.GetValue(column, row); !key.IsNull()) values.insert(std::move(key));
      }
      is_range |= values.size() > kMostKeys;
      if (is_range && !values.empty()) values = {*values.begin(), *values.rbegin()};
      ++column;
    }
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

  bool IsSource() const override { return true; }
  duckdb::OrderPreservationType SourceOrder() const override {
    using Order = duckdb::OrderPreservationType;
    return reading_.is_sorted ? Order::FIXED_ORDER : Order::INSERTION_ORDER;
  }
  duckdb::unique_ptr<duckdb::LocalSourceState> GetLocalSourceState(
      duckdb::ExecutionContext&, duckdb::GlobalSourceState&) const override {
    return make_uniq<RemoteScanState>();
  }
  // A source doesn't tell how many rows are left.
  duckdb::ProgressData GetProgress(ClientContext&, duckdb::GlobalSourceState&) const override {
    const auto rows = static_cast<double>(rows_given_.load());
    const double guess = std::max({static_cast<double>(estimated_cardinality), 1.05 * rows, 1.0});
    return {.done = has_finished_ ? guess : rows, .total = guess};
  }

 protected:
  SourceResultType GetDataInternal(duckdb::ExecutionContext& context, DataChunk& chunk,
                                   duckdb::OperatorSourceInput& call) const override {
    auto& reader = call.local_state.Cast<RemoteScanState>();
    if (!reader.prefetch) {
      reader.prefetch = Prefetch::start(context.client, query(context.client));
      claim_ = nullptr;
    }
    auto next = reader.prefetch->take(call.interrupt_state);
    if (!next) return SourceResultType::BLOCKED;
    reader.current = std::move(*next);
    has_finished_ = !reader.current;
    if (has_finished_) return SourceResultType::FINISHED;
    chunk.Reference(*reader.current);
    rows_given_ += chunk.size();
    reading_.meter->rows_scanned += chunk.size();
    return SourceResultType::HAVE_MORE_OUTPUT;
  }

 private:
  RemoteQuery query(ClientContext& context) const {
    if (!reading_.keyed) return reading_.query;
    return reading_.keyed->query_for(context, sink_state->Cast<Collected>().keys);
  }

  RemoteReading reading_;
  mutable std::atomic<uint64_t> rows_given_ = 0;
  mutable std::atomic<bool> has_finished_ = false;
  mutable SourceTransaction::Claim claim_;  // until the statement has its own
};

class LogicalRemote final : public duckdb::LogicalExtensionOperator {
 public:
  LogicalRemote(ClientContext& context, RemoteReading reading, idx_t table_index)
      : reading_(std::move(reading)),
        claim_(SourceTransactions::of(context).claim(reading_.query.source)),
        table_index_(table_index) {}

  std::string GetName() const override { return "SCOTER_REMOTE"; }
  bool SupportSerialization() const override { return false; }
  duckdb::vector<idx_t> GetTableIndex() const override { return {table_index_}; }
  Bindings GetColumnBindings() override {
    return GenerateColumnBindings(table_index_, reading_.query.columns.size());
  }

  duckdb::PhysicalOperator& CreatePlan(ClientContext&,
                                       duckdb::PhysicalPlanGenerator& planner) override {
    auto& remote =
        planner.Make<PhysicalRemote>(types, reading_, std::move(claim_), estimated_cardinality);
    if (reading_.keyed) remote.children.push_back(planner.CreatePlan(*children[0]));
    return remote;
  }

 protected:
  void ResolveTypes() override { types = reading_.query.types(); }

 private:
  RemoteReading reading_;
  SourceTransaction::Claim claim_;
  idx_t table_index_;
};

}  // namespace

OwnedOperator read_operator(ClientContext& context, RemoteReading reading, idx_t table_index) {
  return make_uniq<LogicalRemote>(context, std::move(reading), table_index);
}

}  // namespace scoter
