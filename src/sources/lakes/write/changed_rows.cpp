#include "sources/lakes/write/changed_rows.hpp"

#include "plan/duckdb_plan.hpp"
#include "sources/lakes/write/steps.hpp"

namespace scoter {
namespace {

OwnedExpression is_null(OwnedExpression value) {
  auto test = make_uniq<duckdb::BoundOperatorExpression>(ExpressionType::OPERATOR_IS_NULL,
                                                         LogicalTypeId::BOOLEAN);
  test->children.push_back(std::move(value));
  return test;
}

OwnedExpression either(OwnedExpression condition, OwnedExpression then, OwnedExpression otherwise) {
  return make_uniq<duckdb::BoundCaseExpression>(std::move(condition), std::move(then),
                                                std::move(otherwise));
}

}  // namespace

Expressions columns_of(LogicalOperator& op, size_t first, size_t count) {
  const Bindings names = op.GetColumnBindings();
  Expressions columns;
  for (size_t i = first; i < names.size() && columns.size() < count; ++i)
    columns.push_back(make_uniq<duckdb::BoundColumnRefExpression>(op.types[i], names[i]));
  return columns;
}

KeptRows::KeptRows(duckdb::Binder& binder, OwnedOperator rows)
    : binder_(binder),
      index_(binder.GenerateTableIndex()),
      types_(rows->types),
      names_(rows->GetColumnBindings()),
      rows_(std::move(rows)) {}

OwnedOperator KeptRows::read() const {
  auto rows = make_uniq<duckdb::LogicalCTERef>(binder_.GenerateTableIndex(), index_, types_,
                                               duckdb::vector<std::string>(types_.size()));
  rows->SetEstimatedCardinality(rows_->EstimateCardinality(binder_.context));
  rows->ResolveOperatorTypes();
  return rows;
}

OwnedOperator KeptRows::read(OwnedExpression condition, Expressions columns) const {
  OwnedOperator rows = read();
  const Bindings own = rows->GetColumnBindings();
  const auto rename = [&](OwnedExpression& expression) {
    duckdb::ExpressionIterator::VisitExpressionMutable<duckdb::BoundColumnRefExpression>(
        expression, [&](auto& column, OwnedExpression&) {
          column.binding = own.at(
              static_cast<size_t>(std::ranges::find(names_, column.binding) - names_.begin()));
        });
  };
  std::ranges::for_each(columns, rename);
  if (condition) {
    rename(condition);
    auto filter = make_uniq<duckdb::LogicalFilter>(std::move(condition));
    filter->AddChild(std::move(rows));
    rows = std::move(filter);
  }
  return projected(binder_, std::move(rows), std::move(columns));
}

OwnedOperator KeptRows::around(OwnedOperator plan) && {
  return make_uniq<duckdb::LogicalMaterializedCTE>("changed", index_, types_.size(),
                                                   std::move(rows_), std::move(plan),
                                                   duckdb::CTEMaterialize::CTE_MATERIALIZE_ALWAYS);
}

OwnedOperator once_for_each_id(duckdb::Binder& binder, OwnedOperator rows) {
  const auto keeps_rows_single = [](const LogicalOperator* op) {
    using enum LogicalOperatorType;
    return op->type == LOGICAL_PROJECTION || op->type == LOGICAL_FILTER || op->type == LOGICAL_GET;
  };
  if (std::ranges::all_of(operators_of(*rows), keeps_rows_single)) return rows;
  auto distinct = make_uniq<duckdb::LogicalDistinct>(columns_of(*rows, rows->types.size() - 2),
                                                     duckdb::DistinctType::DISTINCT_ON);
  auto columns = columns_of(*rows);
  distinct->AddChild(std::move(rows));
  return projected(binder, std::move(distinct), std::move(columns));
}

OwnedExpression action_of_row(duckdb::LogicalMergeInto& merge) {
  using enum duckdb::MergeActionCondition;
  const auto number_or_null = [](std::optional<size_t> number) -> OwnedExpression {
    return make_uniq<duckdb::BoundConstantExpression>(number ? Value::UBIGINT(*number)
                                                             : Value(LogicalTypeId::UBIGINT));
  };
  std::map<duckdb::MergeActionCondition, OwnedExpression> chosen;
  for (const auto when : {WHEN_MATCHED, WHEN_NOT_MATCHED_BY_TARGET, WHEN_NOT_MATCHED_BY_SOURCE})
    chosen[when] = number_or_null({});
  size_t first = 0;
  for (const auto& [when, actions] : merge.actions) {
    for (size_t i = actions.size(); i-- > 0;) {
      const bool is_idle = actions[i]->action_type == duckdb::MergeActionType::MERGE_DO_NOTHING;
      auto own = number_or_null(is_idle ? std::nullopt : std::optional(first + i));
      const auto& condition = actions[i]->condition;
      chosen[when] = condition ? either(condition->Copy(), std::move(own), std::move(chosen[when]))
                               : std::move(own);
    }
    first += actions.size();
  }
  auto columns = columns_of(*merge.children[0]);
  auto action =
      either(is_null(std::move(columns[merge.row_id_start])),
             std::move(chosen[WHEN_NOT_MATCHED_BY_TARGET]), std::move(chosen[WHEN_MATCHED]));
  if (!merge.source_marker.IsValid()) return action;
  return either(is_null(std::move(columns[merge.source_marker.GetIndex()])),
                std::move(chosen[WHEN_NOT_MATCHED_BY_SOURCE]), std::move(action));
}

}  // namespace scoter
