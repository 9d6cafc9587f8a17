#include "session/frames/renumber.hpp"

namespace scoter {
namespace {

// Every table index that an operator defines or names, outside of its expressions.
std::vector<idx_t*> indexes_of(LogicalOperator& op) {
  switch (op.type) {
    case LogicalOperatorType::LOGICAL_PROJECTION:
      return {&op.Cast<duckdb::LogicalProjection>().table_index};
    case LogicalOperatorType::LOGICAL_GET:
      return {&op.Cast<duckdb::LogicalGet>().table_index};
    case LogicalOperatorType::LOGICAL_CHUNK_GET:
      return {&op.Cast<duckdb::LogicalColumnDataGet>().table_index};
    case LogicalOperatorType::LOGICAL_DELIM_GET:
      return {&op.Cast<duckdb::LogicalDelimGet>().table_index};
    case LogicalOperatorType::LOGICAL_EXPRESSION_GET:
      return {&op.Cast<duckdb::LogicalExpressionGet>().table_index};
    case LogicalOperatorType::LOGICAL_DUMMY_SCAN:
      return {&op.Cast<duckdb::LogicalDummyScan>().table_index};
    case LogicalOperatorType::LOGICAL_WINDOW:
      return {&op.Cast<duckdb::LogicalWindow>().window_index};
    case LogicalOperatorType::LOGICAL_UNNEST:
      return {&op.Cast<duckdb::LogicalUnnest>().unnest_index};
    case LogicalOperatorType::LOGICAL_PIVOT:
      return {&op.Cast<duckdb::LogicalPivot>().pivot_index};
    case LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY: {
      auto& aggregate = op.Cast<duckdb::LogicalAggregate>();
      return {&aggregate.group_index, &aggregate.aggregate_index, &aggregate.groupings_index};
    }
    case LogicalOperatorType::LOGICAL_UNION:
    case LogicalOperatorType::LOGICAL_EXCEPT:
    case LogicalOperatorType::LOGICAL_INTERSECT:
      return {&op.Cast<duckdb::LogicalSetOperation>().table_index};
    case LogicalOperatorType::LOGICAL_CTE_REF:
      return {&op.Cast<duckdb::LogicalCTERef>().table_index,
              &op.Cast<duckdb::LogicalCTERef>().cte_index};
    case LogicalOperatorType::LOGICAL_MATERIALIZED_CTE:
    case LogicalOperatorType::LOGICAL_RECURSIVE_CTE: {
      auto& cte = op.Cast<duckdb::LogicalCTE>();
      std::vector<idx_t*> indexes{&cte.table_index};
      for (auto& column : cte.correlated_columns) indexes.push_back(&column.binding.table_index);
      return indexes;
    }
    case LogicalOperatorType::LOGICAL_COMPARISON_JOIN:
    case LogicalOperatorType::LOGICAL_DELIM_JOIN:
    case LogicalOperatorType::LOGICAL_ANY_JOIN:
    case LogicalOperatorType::LOGICAL_ASOF_JOIN:
      return {&op.Cast<duckdb::LogicalJoin>().mark_index};
    case LogicalOperatorType::LOGICAL_EMPTY_RESULT: {
      std::vector<idx_t*> indexes;
      for (auto& binding : op.Cast<duckdb::LogicalEmptyResult>().bindings)
        indexes.push_back(&binding.table_index);
      return indexes;
    }
    default:
      if (op.GetTableIndex().empty()) return {};
      throw duckdb::NotImplementedException("A DataFrame can't hold the operator %s", op.GetName());
  }
}

void renumber(LogicalOperator& op, const std::function<void(idx_t&)>& replace) {
  for (const auto& child : op.children) renumber(*child, replace);
  for (idx_t* index : indexes_of(op)) replace(*index);
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(op, [&](OwnedExpression* expression) {
    duckdb::ExpressionIterator::VisitExpressionMutable<duckdb::BoundColumnRefExpression>(
        *expression, [&](auto& column, OwnedExpression&) { replace(column.binding.table_index); });
  });
}

}  // namespace

void renumber(LogicalOperator& plan, duckdb::Binder& binder) {
  std::map<idx_t, idx_t> fresh{
      {duckdb::DConstants::INVALID_INDEX, duckdb::DConstants::INVALID_INDEX}};
  renumber(plan, [&](idx_t& index) {
    const auto [entry, is_new] = fresh.try_emplace(index);
    if (is_new) entry->second = binder.GenerateTableIndex();
    index = entry->second;
  });
}

}  // namespace scoter
