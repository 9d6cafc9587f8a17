#include "extension/explain.hpp"

#include <duckdb/planner/operator/logical_column_data_get.hpp>
#include <duckdb/planner/operator/logical_explain.hpp>

namespace scoter {
namespace {

OwnedOperator one_row(duckdb::Binder& binder, const std::string& key, const std::string& text) {
  const Types types(2, LogicalTypeId::VARCHAR);
  auto& allocator = duckdb::Allocator::DefaultAllocator();
  DataChunk row;
  row.Initialize(allocator, types);
  row.SetValue(0, 0, key);
  row.SetValue(1, 0, text);
  row.SetCardinality(1);
  auto rows = make_uniq<duckdb::ColumnDataCollection>(allocator, types);
  rows->Append(row);
  return make_uniq<duckdb::LogicalColumnDataGet>(binder.GenerateTableIndex(), types,
                                                 std::move(rows));
}

}  // namespace

bool is_plain_explain(const LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_EXPLAIN) return false;
  const auto& explain = op.Cast<duckdb::LogicalExplain>();
  return explain.explain_type == duckdb::ExplainType::EXPLAIN_STANDARD &&
         (explain.explain_format == duckdb::ExplainFormat::DEFAULT ||
          explain.explain_format == duckdb::ExplainFormat::TEXT);
}

OwnedOperator explain_as(duckdb::Binder& binder, const std::string& drawing) {
  return one_row(binder, "physical_plan", drawing);
}

OwnedOperator explain_with_note(duckdb::Binder& binder, OwnedOperator explain,
                                const std::string& note) {
  return make_uniq<duckdb::LogicalSetOperation>(
      binder.GenerateTableIndex(), 2U, std::move(explain), one_row(binder, "scoter", note),
      LogicalOperatorType::LOGICAL_UNION, /*setop_all=*/true, /*allow_out_of_order=*/false);
}

}  // namespace scoter
