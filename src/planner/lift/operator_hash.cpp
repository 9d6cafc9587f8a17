#include "planner/lift/operator_hash.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>

namespace scoter {

// Serializing it would list files, and fails for many of other extensions.
uint64_t hash_of_operator(LogicalOperator& op, bool with_children) {
  using Type = LogicalOperatorType;
  auto hash = static_cast<uint64_t>(op.type);
  const auto add = [&](uint64_t part) { hash = duckdb::Hash(hash + part); };
  const auto add_text = [&](const std::string& text) { add(duckdb::Hash(text.c_str())); };
  const auto add_bound = [&](const duckdb::BoundLimitNode& bound) {
    if (bound.Type() == duckdb::LimitNodeType::CONSTANT_VALUE) add(bound.GetConstantValue());
    if (bound.Type() == duckdb::LimitNodeType::CONSTANT_PERCENTAGE)
      add(duckdb::Hash(bound.GetConstantPercentage()));
  };
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      op, [&](OwnedExpression* expression) { add((*expression)->Hash()); });
  if (op.type == Type::LOGICAL_GET) {
    const auto& get = op.Cast<duckdb::LogicalGet>();
    add_text(get.function.name);
    if (const auto table = get.GetTable()) add(table->oid);
    for (const Value& parameter : get.parameters) add_text(parameter.ToString());
    for (const auto& column : get.GetColumnIds()) add(column.GetPrimaryIndex());
    for (const auto& [column, filter] : get.table_filters.filters)
      add_text(filter->ToString(std::to_string(column)));
  } else if (op.type == Type::LOGICAL_LIMIT) {
    add_bound(op.Cast<duckdb::LogicalLimit>().limit_val);
    add_bound(op.Cast<duckdb::LogicalLimit>().offset_val);
  } else if (op.type != Type::LOGICAL_EXTENSION_OPERATOR) {
    for (const auto& [name, text] : op.ParamsToString()) add_text(text);
  }
  for (size_t i = 0; with_children && i < op.children.size(); ++i)
    add(hash_of_operator(*op.children[i], with_children));
  return hash;
}

}  // namespace scoter
