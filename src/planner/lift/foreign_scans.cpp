#include "planner/lift/foreign_scans.hpp"

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>

#include "plan/duckdb_plan.hpp"

namespace scoter {

bool takes_any_input(const LogicalOperator& op) {
  using Type = LogicalOperatorType;
  switch (op.type) {
    case Type::LOGICAL_INSERT:
      return op.Cast<duckdb::LogicalInsert>().table.IsDuckTable();
    case Type::LOGICAL_UPDATE:
      return op.Cast<duckdb::LogicalUpdate>().table.IsDuckTable();
    case Type::LOGICAL_DELETE:
      return op.Cast<duckdb::LogicalDelete>().table.IsDuckTable();
    case Type::LOGICAL_MERGE_INTO:
      return op.Cast<duckdb::LogicalMergeInto>().table.IsDuckTable();
    case Type::LOGICAL_CREATE_TABLE:
      return op.Cast<duckdb::LogicalCreateTable>().schema.catalog.IsDuckCatalog();
    case Type::LOGICAL_EXTENSION_OPERATOR:
      return op.GetName() == kCommitName || op.GetName() == kLakeStepName;
    case Type::LOGICAL_AGGREGATE_AND_GROUP_BY:
    case Type::LOGICAL_ANY_JOIN:
    case Type::LOGICAL_ASOF_JOIN:
    case Type::LOGICAL_COMPARISON_JOIN:
    case Type::LOGICAL_COPY_TO_FILE:
    case Type::LOGICAL_CROSS_PRODUCT:
    case Type::LOGICAL_DELIM_JOIN:
    case Type::LOGICAL_DISTINCT:
    case Type::LOGICAL_EXCEPT:
    case Type::LOGICAL_EXPRESSION_GET:
    case Type::LOGICAL_FILTER:
    case Type::LOGICAL_GET:
    case Type::LOGICAL_INTERSECT:
    case Type::LOGICAL_LIMIT:
    case Type::LOGICAL_MATERIALIZED_CTE:
    case Type::LOGICAL_ORDER_BY:
    case Type::LOGICAL_PIVOT:
    case Type::LOGICAL_POSITIONAL_JOIN:
    case Type::LOGICAL_PROJECTION:
    case Type::LOGICAL_RECURSIVE_CTE:
    case Type::LOGICAL_SAMPLE:
    case Type::LOGICAL_SET:
    case Type::LOGICAL_TOP_N:
    case Type::LOGICAL_UNION:
    case Type::LOGICAL_UNNEST:
    case Type::LOGICAL_WINDOW:
      return true;
    default:
      return false;
  }
}

bool only_keeps_columns(const Expression& condition) {
  return condition.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION &&
         condition.Cast<duckdb::BoundFunctionExpression>().function.name ==
             "iceberg_verify_equality_deletes";
}

bool is_duckdbs_scan(const duckdb::LogicalGet& get) {
  if (const auto table = get.GetTable()) return table->IsDuckTable();
  constexpr std::array kNames{"arrow_scan", "generate_series", "pandas_scan", "range", "unnest"};
  return std::ranges::count(kNames, get.function.name) > 0;
}

}  // namespace scoter
