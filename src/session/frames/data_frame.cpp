#include "session/frames/frame_query.hpp"

#include <duckdb/common/box_renderer.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/statement/create_statement.hpp>
#include <duckdb/parser/statement/explain_statement.hpp>

#include "base/setting.hpp"
#include "session/connection_state.hpp"
#include "session/settings.hpp"

namespace scoter {
namespace {

Result explanation(const DataFrame::Query& query, DataFrame::Detail detail,
                   const std::shared_ptr<PlannedFrame>& planned) {
  const bool with_rules = detail == DataFrame::Detail::each_rule;
  const auto format =
      detail == DataFrame::Detail::json ? duckdb::ExplainFormat::JSON : duckdb::ExplainFormat::TEXT;
  Result result;
  query.use([&](duckdb::Connection& connection) {
    set_for_connection(*connection.context, kExplainRules, Value::BOOLEAN(with_rules));
    ConnectionState::of(*connection.context).planned = planned;
    ConnectionState::of(*connection.context).keeps_partitions = query.is_counted();
    result = materialized(
        Controlled({}, connection)
            .run(make_uniq<duckdb::ExplainStatement>(
                as_statement(query.select_all()), duckdb::ExplainType::EXPLAIN_STANDARD, format)));
  });
  return result;
}

}  // namespace

const std::vector<std::string>& DataFrame::names() const { return query_->relation()->names(); }

const Types& DataFrame::types() const { return query_->relation()->types(); }

Result DataFrame::collect(const Control& control) const {
  Result result;
  query_->use([&](duckdb::Connection& connection) {
    result = materialized(query_->run(connection, Controlled(control, connection), {}));
  });
  return result;
}

std::string DataFrame::show(int64_t rows, const Control& control) const {
  const auto first = limit(rows).collect(control);
  duckdb::BoxRendererConfig layout;
  layout.max_rows = std::max<idx_t>(first->RowCount(), 1);
  std::string text;
  query_->use(
      [&](duckdb::Connection& connection) { text = first->ToBox(*connection.context, layout); });
  return text;
}

std::string DataFrame::explain(Detail detail) const {
  const auto rows = explanation(*query_, detail, nullptr);
  if (detail == Detail::json) return rows->GetValue(1, rows->RowCount() - 1).ToString();
  std::string text;
  for (idx_t row = 0; row < rows->RowCount(); ++row) text += rows->GetValue(1, row).ToString();
  return text;
}

Plan DataFrame::plan() const {
  const auto planned = std::make_shared<PlannedFrame>();
  explanation(*query_, Detail::stages, planned);
  return planned->placed;
}

size_t DataFrame::num_partitions() const {
  const auto planned = std::make_shared<PlannedFrame>();
  query_->note_counted();
  explanation(*query_, Detail::stages, planned);
  planned->placed.reset();
  const size_t partitions = planned->partitions;
  query_->keep(planned);
  return partitions;
}

void DataFrame::create_view(const std::string& name) const {
  auto view = make_uniq<duckdb::CreateViewInfo>();
  view->view_name = name;
  view->temporary = true;
  view->on_conflict = duckdb::OnCreateConflict::REPLACE_ON_CONFLICT;
  view->query = duckdb::unique_ptr_cast<duckdb::SQLStatement, duckdb::SelectStatement>(
      as_statement(query_->select_all()));
  auto create = make_uniq<duckdb::CreateStatement>();
  create->info = std::move(view);
  const auto& relation = query_->relation();
  query_->session()->take_turn([&](duckdb::Connection& connection) {
    Controlled({}, connection).run(std::move(create));
    query_->session()->state()->hold_for_view(name, relation);
  });
}

}  // namespace scoter
