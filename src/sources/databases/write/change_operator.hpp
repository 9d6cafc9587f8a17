#pragma once

#include "sources/databases/write/inside.hpp"

namespace scoter {

/// DuckDB's operator for a change. It gives the count of changed rows.
class LogicalChange final : public duckdb::LogicalExtensionOperator {
 public:
  /// `rows` gives just the columns of the change, in their order. `reads` says whether it reads the
  /// same source.
  LogicalChange(Change change, OwnedOperator rows, bool reads, idx_t table_index);

  /// Null if the operator is another.
  static LogicalChange* of(LogicalOperator& op) { return dynamic_cast<LogicalChange*>(&op); }

  const Change& change() const { return change_; }
  /// The optimized query, for one who replaces it with another that has the same columns.
  OwnedOperator& take_query(duckdb::Binder& binder);
  /// Lets go of the query.
  void run_inside(Inside statement);
  /// What EXPLAIN shows above the query.
  std::string describe() const;

  std::string GetName() const override { return "SCOTER_CHANGE"; }
  bool SupportSerialization() const override { return false; }
  duckdb::vector<idx_t> GetTableIndex() const override { return {table_index_}; }
  Bindings GetColumnBindings() override { return {ColumnBinding(table_index_, 0)}; }
  duckdb::PhysicalOperator& CreatePlan(ClientContext& context,
                                       duckdb::PhysicalPlanGenerator& planner) override;

 protected:
  void ResolveTypes() override { types = {LogicalTypeId::BIGINT}; }

 private:
  Change change_;
  std::optional<Inside> inside_;
  bool reads_;
  idx_t table_index_;
};

}  // namespace scoter
