#include "planner/rules/early/groups.hpp"

#include <cmath>

#include "scoter/conditions.hpp"
#include "scoter/placement.hpp"
#include "scoter/table.hpp"

namespace scoter {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::infinity();

// For each table, the values of each of its columns that count.
using Origins = std::map<const Table*, std::map<size_t, double>>;

double most_values(const Node& node, size_t column);

// How many values of the column the condition names, if it keeps no others.
double listed_by(const Expression& condition, size_t column) {
  const auto test = as_test(condition);
  if (!test || as_column(*test->subject) != column) return kUnknown;
  const auto& [comparison, values] = test->comparisons[0];
  return comparison == ExpressionType::COMPARE_EQUAL ? static_cast<double>(values.size())
                                                     : kUnknown;
}

// Gives false if the column doesn't follow from those of tables.
bool add_origins(const Node& node, size_t column, double most, Origins& origins) {
  if (const auto* scan = node.as<Scan>()) {
    if (node.types[column] == LogicalTypeId::BOOLEAN) most = std::min(most, 2.0);
    origins[scan->table.get()][column] =
        std::min(most, scan->table->likely_values(column).value_or(kUnknown));
    return true;
  }
  if (const auto* filter = node.as<Filter>()) {
    for (const Expr& predicate : filter->predicates)
      most = std::min(most, listed_by(*predicate, column));
  }
  const Lineage from = lineage_of(node, column);
  if (from.input && !node.as<Union>()) {
    // Only one look aside, or a long chain of joins would take exponential time.
    for (const size_t equal :
         most == kUnknown ? equal_columns(node, *from.input, from.column) : Columns())
      most = std::min(most, most_values(*node.inputs[1 - *from.input], equal));
    return add_origins(*node.inputs[*from.input], from.column, most, origins);
  }
  const auto* project = node.as<Project>();
  if (!project || project->expressions[column]->IsVolatile()) return false;
  std::set<size_t> used;
  collect_columns(*project->expressions[column], used);
  return std::ranges::all_of(
      used, [&](size_t own) { return add_origins(*node.inputs[0], own, kUnknown, origins); });
}

double product_of(const Origins& origins) {
  double groups = 1;
  for (const auto& [table, columns] : origins) {
    double own = 1;
    for (const double values : std::views::values(columns)) own *= std::max(values, 1.0);
    groups *= std::min(own, std::max(table->stored_rows().value_or(kUnknown), 1.0));
  }
  return groups;
}

double most_values(const Node& node, size_t column) {
  Origins origins;
  return add_origins(node, column, std::numeric_limits<double>::max(), origins)
             ? product_of(origins)
             : kUnknown;
}

double rows_before_joins(const Node& node) {
  if (!node.as<Join>() && !is_row_wise(node)) return node.rows;
  double most = node.rows;
  for (const Plan& input : node.inputs) most = std::max(most, rows_before_joins(*input));
  return most;
}

}  // namespace

double likely_rows(const Node& node) { return std::sqrt(node.rows * rows_before_joins(node)); }

double likely_groups(const Node& node, const Columns& columns) {
  Origins origins;
  const auto is_known = [&](size_t column) { return add_origins(node, column, kUnknown, origins); };
  return std::ranges::all_of(columns, is_known) ? product_of(origins) : kUnknown;
}

bool has_plain_equality(const LogicalType& type) {
  return type.IsIntegral() || type.id() == LogicalTypeId::DECIMAL ||
         type.id() == LogicalTypeId::DATE || type.id() == LogicalTypeId::TIMESTAMP ||
         type.id() == LogicalTypeId::TIMESTAMP_TZ || type.id() == LogicalTypeId::BOOLEAN ||
         type.id() == LogicalTypeId::UUID ||
         (type.id() == LogicalTypeId::VARCHAR && duckdb::StringType::GetCollation(type).empty());
}

}  // namespace scoter
