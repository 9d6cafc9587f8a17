#include "session/data_frame.hpp"

#include <duckdb/parser/statement/logical_plan_statement.hpp>

#include "session/settings.hpp"

namespace scoter {

Result DataFrame::Query::run(std::optional<Detail> explanation) const {
  Result result;
  if (bound_.reads_tables() && session_->is_in_transaction()) {
    session_->take_turn([&](duckdb::Connection& own) { result = run_on(own, explanation); });
  } else {
    auto sibling = session_->open_sibling();
    result = run_on(sibling, explanation);
  }
  return result;
}

Result DataFrame::Query::run_on(duckdb::Connection& connection,
                                std::optional<Detail> explanation) const {
  ClientContext& context = *connection.context;
  Moment moment = moment_;
  if (explanation)
    moment.set(context, kExplainRules, Value::BOOLEAN(explanation == Detail::each_rule));
  const AtMoment at(context, std::move(moment));
  auto plan = bound_.instantiate(context);
  if (explanation) {
    plan = make_uniq<duckdb::LogicalExplain>(std::move(plan), duckdb::ExplainType::EXPLAIN_STANDARD,
                                             duckdb::ExplainFormat::TEXT);
    plan->ResolveOperatorTypes();
  }
  auto result = connection.Query(make_uniq<duckdb::LogicalPlanStatement>(std::move(plan)));
  if (result->HasError()) result->ThrowError();
  return result;
}

const std::vector<std::string>& DataFrame::names() const { return query_->bound().names(); }

const Types& DataFrame::types() const { return query_->bound().types(); }

Result DataFrame::collect() const {
  auto result = query_->run(std::nullopt);
  result->names.assign(names().begin(), names().end());
  result->types = types();
  return result;
}

std::string DataFrame::explain(Detail detail) const {
  const auto rows = query_->run(detail);
  std::string text;
  for (idx_t row = 0; row < rows->RowCount(); ++row) text += rows->GetValue(1, row).ToString();
  return text;
}

}  // namespace scoter
