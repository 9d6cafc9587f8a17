// Each of these makes a frame from others, as one query over them. It is built as a tree, never as
// text, so no name or expression can change the rest of it.
#include <duckdb/parser/expression/list.hpp>
#include <duckdb/parser/query_node/set_operation_node.hpp>
#include <duckdb/parser/tableref/joinref.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>

#include "planner/lift/repartition.hpp"
#include "session/frames/frame_query.hpp"
#include "session/repartition_arguments.hpp"

namespace scoter {
namespace {

using Inputs = DataFrame::Query::Inputs;
using How = DataFrame::How;

ParsedExpression literal(Value value) {
  return make_uniq<duckdb::ConstantExpression>(std::move(value));
}

ParsedExpression named(std::string name, ParsedExpression expression) {
  expression->alias = std::move(name);
  return expression;
}

void require_some(const Texts& texts, const char* what) {
  if (texts.empty())
    throw duckdb::InvalidInputException("%s needs at least one column or expression", what);
}

duckdb::unique_ptr<duckdb::SelectNode> joined(const Inputs& inputs, How how,
                                              const std::function<void(duckdb::JoinRef&)>& match) {
  constexpr std::array kTypes{JoinType::INNER, JoinType::LEFT, JoinType::RIGHT, JoinType::OUTER,
                              JoinType::SEMI,  JoinType::ANTI, JoinType::INNER};
  auto join = make_uniq<duckdb::JoinRef>(how == How::cross ? duckdb::JoinRefType::CROSS
                                                           : duckdb::JoinRefType::REGULAR);
  join->type = kTypes.at(static_cast<size_t>(how));
  join->left = inputs[0]->table("l");
  join->right = inputs[1]->table("r");
  match(*join);
  auto select = inputs[0]->select_all();
  select->from_table = std::move(join);
  return select;
}

void require_match_unless_cross(How how, bool has_match) {
  if (has_match != (how == How::cross)) return;
  throw duckdb::InvalidInputException(has_match ? "A cross join takes no columns and no condition"
                                                : "This join needs columns or a condition");
}

}  // namespace

DataFrame DataFrame::select(Texts expressions) const {
  require_some(expressions, "select");
  const Texts texts = expressions;
  return Query::derive(
      {*this}, texts,
      [expressions = std::move(expressions)](const Inputs& inputs, const FrameText& text) {
        auto select = inputs[0]->select_all();
        select->select_list.clear();
        for (const auto& expression : expressions)
          select->select_list.push_back(text.expression(expression));
        return select;
      });
}

DataFrame DataFrame::with_columns(std::vector<std::pair<std::string, std::string>> columns) const {
  Texts texts;
  for (const auto& text : columns | std::views::values) texts.push_back(text);
  return Query::derive({*this}, texts,
                       [columns = std::move(columns)](const Inputs& inputs, const FrameText& text) {
                         auto select = inputs[0]->select_all();
                         auto& list = select->select_list;
                         list.clear();
                         for (const auto& name : inputs[0]->columns())
                           list.push_back(named(name, column_named(name)));
                         for (const auto& [name, expression] : columns) {
                           const std::string& wanted = name;
                           auto old = std::ranges::find_if(list, [&](const auto& own) {
                             return duckdb::StringUtil::CIEquals(own->alias, wanted);
                           });
                           (old == list.end() ? list.emplace_back() : *old) =
                               named(name, text.expression(expression));
                         }
                         return select;
                       });
}

DataFrame DataFrame::filter(std::string condition) const {
  const Texts texts{std::move(condition)};
  return Query::derive({*this}, texts,
                       [condition = texts[0]](const Inputs& inputs, const FrameText& text) {
                         auto select = inputs[0]->select_all();
                         select->where_clause = text.expression(condition);
                         return select;
                       });
}

DataFrame DataFrame::join(const DataFrame& right, Texts on, How how) const {
  require_match_unless_cross(how, !on.empty());
  return Query::derive({*this, right}, {},
                       [on = std::move(on), how](const Inputs& inputs, const FrameText&) {
                         return joined(inputs, how, [&](duckdb::JoinRef& join) {
                           join.using_columns.assign(on.begin(), on.end());
                         });
                       });
}

DataFrame DataFrame::join_on(const DataFrame& right, std::string condition, How how) const {
  require_match_unless_cross(how, true);
  const Texts texts{std::move(condition)};
  return Query::derive({*this, right}, texts,
                       [condition = texts[0], how](const Inputs& inputs, const FrameText& text) {
                         return joined(inputs, how, [&](duckdb::JoinRef& join) {
                           join.condition = text.expression(condition);
                         });
                       });
}

DataFrame DataFrame::aggregate(Texts aggregates, Texts group_by) const {
  if (group_by.empty()) require_some(aggregates, "aggregate");
  Texts texts = aggregates;
  texts.insert(texts.end(), group_by.begin(), group_by.end());
  return Query::derive({*this}, texts,
                       [aggregates = std::move(aggregates), group_by = std::move(group_by)](
                           const Inputs& inputs, const FrameText& text) {
                         auto select = inputs[0]->select_all();
                         select->select_list.clear();
                         auto& all_groups = select->groups.grouping_sets.emplace_back();
                         for (const auto& group : group_by) {
                           all_groups.insert(select->select_list.size());
                           select->select_list.push_back(text.expression(group));
                           select->groups.group_expressions.push_back(
                               literal(Value::UBIGINT(select->select_list.size())));
                         }
                         for (const auto& aggregate : aggregates)
                           select->select_list.push_back(text.expression(aggregate));
                         return select;
                       });
}

DataFrame DataFrame::distinct() const {
  return Query::derive({*this}, {}, [](const Inputs& inputs, const FrameText&) {
    auto select = inputs[0]->select_all();
    select->modifiers.push_back(make_uniq<duckdb::DistinctModifier>());
    return select;
  });
}

DataFrame DataFrame::union_all(const DataFrame& other, bool by_name) const {
  return Query::derive({*this, other}, {}, [by_name](const Inputs& inputs, const FrameText&) {
    auto both = make_uniq<duckdb::SetOperationNode>();
    both->setop_type =
        by_name ? duckdb::SetOperationType::UNION_BY_NAME : duckdb::SetOperationType::UNION;
    both->setop_all = true;
    for (const auto& input : inputs) both->children.push_back(input->select_all());
    return both;
  });
}

DataFrame DataFrame::sort(Texts keys) const {
  require_some(keys, "sort");
  const Texts texts = keys;
  return Query::derive({*this}, texts,
                       [keys = std::move(keys)](const Inputs& inputs, const FrameText& text) {
                         auto order = make_uniq<duckdb::OrderModifier>();
                         for (const auto& key : keys) order->orders.push_back(text.sort_key(key));
                         auto select = inputs[0]->select_all();
                         select->modifiers.push_back(std::move(order));
                         return select;
                       });
}

DataFrame DataFrame::limit(int64_t rows, int64_t offset) const {
  if (rows < 0 || offset < 0)
    throw duckdb::InvalidInputException("A limit and its offset can't be negative");
  return Query::derive({*this}, {}, [rows, offset](const Inputs& inputs, const FrameText&) {
    auto limit = make_uniq<duckdb::LimitModifier>();
    limit->limit = literal(Value::BIGINT(rows));
    if (offset > 0) limit->offset = literal(Value::BIGINT(offset));
    auto select = inputs[0]->select_all();
    select->modifiers.push_back(std::move(limit));
    return select;
  });
}

DataFrame DataFrame::repartition(std::optional<int64_t> count, Texts by) const {
  if (count) checked_partition_count(*count);
  return Query::derive(
      {*this}, {}, [count, by = std::move(by)](const Inputs& inputs, const FrameText&) {
        auto rows = make_uniq<duckdb::SubqueryExpression>();
        rows->subquery_type = duckdb::SubqueryType::SCALAR;
        rows->subquery = make_uniq<duckdb::SelectStatement>();
        rows->subquery->node = inputs[0]->select_all();
        duckdb::vector<ParsedExpression> arguments;
        arguments.push_back(std::move(rows));
        if (count) arguments.push_back(literal(Value::BIGINT(*count)));
        arguments.push_back(
            named("keys", literal(Value::LIST(LogicalTypeId::VARCHAR, {by.begin(), by.end()}))));
        auto call = make_uniq<duckdb::TableFunctionRef>();
        call->function = make_uniq<duckdb::FunctionExpression>(
            SYSTEM_CATALOG, DEFAULT_SCHEMA, LogicalRepartition::kName, std::move(arguments));
        auto select = inputs[0]->select_all();
        select->from_table = std::move(call);
        return select;
      });
}

}  // namespace scoter
