#include "extension/explain/explain.hpp"

#include <duckdb/planner/operator/logical_column_data_get.hpp>
#include <duckdb/planner/operator/logical_explain.hpp>

#include "scoter/expression.hpp"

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

bool explains_as_text(const LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_EXPLAIN) return false;
  const auto format = op.Cast<duckdb::LogicalExplain>().explain_format;
  return format == duckdb::ExplainFormat::DEFAULT || format == duckdb::ExplainFormat::TEXT;
}

bool is_plain_explain(const LogicalOperator& op) {
  return explains_as_text(op) &&
         op.Cast<duckdb::LogicalExplain>().explain_type == duckdb::ExplainType::EXPLAIN_STANDARD;
}

bool explains_as_json(const LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_EXPLAIN) return false;
  const auto& explain = op.Cast<duckdb::LogicalExplain>();
  return explain.explain_format == duckdb::ExplainFormat::JSON &&
         explain.explain_type == duckdb::ExplainType::EXPLAIN_STANDARD;
}

OwnedOperator explain_as(duckdb::Binder& binder, const std::string& drawing) {
  return one_row(binder, "physical_plan", drawing);
}

OwnedOperator explain_with_note(duckdb::Binder& binder, OwnedOperator explain,
                                const std::string& note) {
  const Types types(2, LogicalTypeId::VARCHAR);
  duckdb::vector<OwnedExpression> parts;
  parts.push_back(reference(types, 1));
  parts.push_back(constant(note)->Copy());
  duckdb::vector<OwnedExpression> columns;
  columns.push_back(reference(types, 0));
  columns.push_back(bind_scalar(binder.context, "concat", std::move(parts)));
  columns[0]->alias = "explain_key";
  columns[1]->alias = "explain_value";
  auto projection =
      make_uniq<duckdb::LogicalProjection>(binder.GenerateTableIndex(), std::move(columns));
  projection->AddChild(std::move(explain));
  return projection;
}

}  // namespace scoter
