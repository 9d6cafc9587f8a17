#pragma once

#include "plan/duckdb_plan.hpp"
#include "sources/databases/connections/pool.hpp"

namespace scoter {

/// Of a table function that uses a source.
struct BoundToSource : duckdb::TableFunctionData {
  explicit BoundToSource(Attachment own) : source(std::move(own)) {}

  bool SupportStatementCache() const override { return false; }  // its tables may change

  Attachment source;
};

struct BoundTable final : BoundToSource {
  BoundTable(Attachment own_source, std::shared_ptr<const SourceTable> own_table,
             duckdb::TableCatalogEntry& own_entry)
      : BoundToSource(std::move(own_source)), table(std::move(own_table)), entry(own_entry) {}

  duckdb::unique_ptr<FunctionData> Copy() const override {
    return make_uniq<BoundTable>(source, table, entry);
  }
  bool Equals(const FunctionData& other) const override {
    return table == other.Cast<BoundTable>().table;
  }

  std::shared_ptr<const SourceTable> table;
  duckdb::TableCatalogEntry& entry;
};

/// DuckDB's scan of a source's table. Lifting replaces it, so it runs only where Scoter's planner
/// doesn't, and then reads the whole table.
duckdb::TableFunction source_scan();

/// Null unless the operator is such a scan.
const SourceTable* source_table_of(const LogicalOperator& op);
/// Null unless it is such a scan, or passes a statement through.
const Attachment* source_read_by(const LogicalOperator& op);
bool reads_sources(const LogicalOperator& root);
/// A verdict for each such scan of a plan. Their sources' transactions then begin together.
ScanVerdicts examine_sources(ClientContext& context, LogicalOperator& root);
/// For a plan that is ready to run. Unless it may read again later, the sources' transactions end
/// with its last read.
void end_sources_early(ClientContext& context, const LogicalOperator& root);

}  // namespace scoter
