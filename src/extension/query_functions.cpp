#include "extension/query_functions.hpp"

#include <duckdb/main/settings.hpp>

#include "extension/listing.hpp"
#include "session/connection_state.hpp"
#include "session/page/page.hpp"

namespace scoter {
namespace {

Value unless_empty(const std::string& text) { return text.empty() ? Value() : Value(text); }

std::vector<Row> query_rows(ClientContext& context, const Row& /*arguments*/) {
  std::vector<Row> rows;
  const Viewer& viewer = ConnectionState::of(context).session()->viewer();
  for (const auto& record : QueryLog::of(*context.db)->list(viewer)) {
    const QueryFacts facts = record->facts();
    rows.push_back({number(facts.id), unless_empty(facts.user), facts.state_name(), facts.sql,
                    Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(facts.arrived)), facts.waited_seconds,
                    facts.seconds, facts.progress ? Value(*facts.progress) : Value(),
                    facts.rows ? number(*facts.rows) : Value(), facts.cpu_seconds,
                    unless_empty(facts.error), unless_empty(facts.query)});
  }
  return rows;
}

bool cancel_query(ClientContext& context, int64_t id) {
  const Viewer& viewer = ConnectionState::of(context).session()->viewer();
  return QueryLog::of(*context.db)->find(static_cast<uint64_t>(id), viewer)->cancel();
}

std::vector<Row> cancel_rows(ClientContext& context, const Row& arguments) {
  const Value& id = arguments[0];
  return {{id.IsNull() ? Value() : Value::BOOLEAN(cancel_query(context, id.GetValue<int64_t>()))}};
}

void cancel_each(DataChunk& ids, duckdb::ExpressionState& state, Vector& result) {
  duckdb::UnaryExecutor::Execute<int64_t, bool>(ids.data[0], result, ids.size(), [&](int64_t id) {
    return cancel_query(state.GetContext(), id);
  });
}

std::vector<Row> page_rows(ClientContext& context, const Row& /*arguments*/) {
  const auto& session = ConnectionState::of(context).session();
  if (session->is_served() ||
      !duckdb::Settings::Get<duckdb::EnableExternalAccessSetting>(context)) {
    throw duckdb::PermissionException(
        "This connection can't open a page. That of a server is at its --http address");
  }
  if (!session->page()) session->set_page(open_own_page(context));
  return {{Value(session->page()->url())}};
}

}  // namespace

void register_query_functions(duckdb::ExtensionLoader& loader) {
  using enum LogicalTypeId;
  add_listing(loader, "scoter_queries", query_rows,
              {{"id", BIGINT},
               {"user", VARCHAR},
               {"state", VARCHAR},
               {"sql", VARCHAR},
               {"started", TIMESTAMP_TZ},
               {"waited_seconds", DOUBLE},
               {"seconds", DOUBLE},
               {"progress", DOUBLE},
               {"rows", BIGINT},
               {"cpu_seconds", DOUBLE},
               {"error", VARCHAR},
               {"query", VARCHAR}});
  add_listing(loader, "scoter_cancel", cancel_rows, {{"cancelled", BOOLEAN}}, {BIGINT});
  add_listing(loader, "scoter_page", page_rows, {{"url", VARCHAR}});
  duckdb::ScalarFunction cancel("scoter_cancel", {BIGINT}, BOOLEAN, cancel_each);
  cancel.SetStability(duckdb::FunctionStability::VOLATILE);
  cancel.SetFallible();
  loader.RegisterFunction(std::move(cancel));
}

}  // namespace scoter
