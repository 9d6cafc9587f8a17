#include "extension/table_functions.hpp"

#include <duckdb/planner/planner_extension.hpp>

#include "base/timeout.hpp"
#include "cluster/membership/discovery.hpp"
#include "extension/listing.hpp"
#include "session/connection_state.hpp"
#include "session/history.hpp"
#include "session/settings.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;

std::vector<Row> task_rows(ClientContext& context, const Row& /*arguments*/) {
  std::vector<Row> rows;
  const History history = *ConnectionState::of(context).session()->last_statement();
  for (const auto& [id, worker, report, started] : history.attempts) {
    const auto inputs = std::views::transform(history.inputs.at(id.stage), number);
    const Size out = report.written.size;
    rows.push_back({number(id.stage), number(id.task), number(id.attempt), worker,
                    number(report.rows_scanned), number(report.rows_in), number(out.rows),
                    number(out.bytes), report.cpu_seconds, report.seconds,
                    report.error.empty() ? Value() : duckdb::ErrorData(report.error).Message(),
                    started, number(report.spill_bytes), history.query,
                    worker == kHeadName ? Value() : number(report.bytes_in),
                    Value::LIST(Id::BIGINT, {inputs.begin(), inputs.end()})});
  }
  return rows;
}

std::vector<Row> remote_rows(ClientContext& context, const Row& /*arguments*/) {
  std::vector<Row> rows;
  const auto history = ConnectionState::of(context).session()->last_statement();
  for (const auto& query : history->remote_queries) {
    rows.push_back({query.source, query.sql, number(query.rows)});
  }
  return rows;
}

std::vector<Row> rule_rows(ClientContext& context, const Row& /*arguments*/) {
  const auto additions = ConnectionState::of(context).additions();
  std::vector<Row> rows;
  for (const NamedRule& rule : additions->rules) {
    rows.push_back({rule.name, Value::BOOLEAN(rule.optional), rule.description,
                    Value::BOOLEAN(rule.is_adaptive)});
  }
  return rows;
}

std::vector<Row> plugin_rows(ClientContext& context, const Row& /*arguments*/) {
  const auto additions = ConnectionState::of(context).additions();
  std::vector<Row> rows;
  for (const auto& [path, checksum, parts] : additions->registry.libraries())
    rows.push_back({path, checksum, Value::LIST(Id::VARCHAR, {parts.begin(), parts.end()})});
  return rows;
}

std::vector<Row> ask_workers(ClientContext& context) {
  const auto members = ConnectionState::of(context).session()->discovery().find(
      configured_workers(context), {}, context);
  std::vector<Row> rows(members.size());
  std::vector<std::shared_future<WorkerStatus>> answers;
  answers.reserve(members.size());
  for (const Member& member : members) answers.emplace_back(member.worker->status());
  for (size_t i = 0; i < members.size(); ++i) {
    const std::string& name = members[i].name;
    try {
      const auto status = await(answers[i], interruption_of(context));
      rows[i] = {name,
                 status.is_draining ? "draining" : "ready",
                 Value::BIGINT(status.process),
                 number(status.threads),
                 number(status.memory_limit),
                 number(status.queries),
                 number(status.running_tasks),
                 number(status.waiting_tasks),
                 number(status.memory_bytes),
                 number(status.page_bytes),
                 number(status.spill_bytes),
                 status.spill_folder,
                 Value()};
    } catch (const duckdb::IOException& error) {
      rows[i] = {name,
                 "unreachable",
                 Value(),
                 Value(),
                 Value(),
                 Value(),
                 Value(),
                 Value(),
                 Value(),
                 Value(),
                 Value(),
                 Value(),
                 duckdb::ErrorData(error).RawMessage()};
    }
  }
  return rows;
}

std::vector<Row> worker_rows(ClientContext& context, const Row& /*arguments*/) {
  std::vector<Row> rows;
  within_timeout(context, [&] { rows = ask_workers(context); });
  return rows;
}

void notice_introspection(duckdb::PlannerExtensionInput& input, duckdb::BoundStatement& statement) {
  if (statement.plan && reads_only_listings(*statement.plan))
    ConnectionState::of(input.context).keep_last_attempts();
}

}  // namespace

void register_table_functions(duckdb::ExtensionLoader& loader) {
  add_listing(loader, "scoter_tasks", task_rows,
              {{"stage", Id::BIGINT},
               {"task", Id::BIGINT},
               {"attempt", Id::BIGINT},
               {"worker", Id::VARCHAR},
               {"rows_scanned", Id::BIGINT},
               {"rows_in", Id::BIGINT},
               {"rows_out", Id::BIGINT},
               {"bytes_out", Id::BIGINT},
               {"cpu_seconds", Id::DOUBLE},
               {"seconds", Id::DOUBLE},
               {"error", Id::VARCHAR},
               {"started", Id::DOUBLE},
               {"spill_bytes", Id::BIGINT},
               {"query", Id::VARCHAR},
               {"bytes_in", Id::BIGINT},
               {"inputs", LogicalType::LIST(Id::BIGINT)}});
  add_listing(loader, "scoter_remote_queries", remote_rows,
              {{"source", Id::VARCHAR}, {"sql", Id::VARCHAR}, {"rows", Id::BIGINT}});
  add_listing(loader, "scoter_rules", rule_rows,
              {{"name", Id::VARCHAR},
               {"optional", Id::BOOLEAN},
               {"description", Id::VARCHAR},
               {"adaptive", Id::BOOLEAN}});
  add_listing(
      loader, "scoter_plugins", plugin_rows,
      {{"path", Id::VARCHAR}, {"sha256", Id::VARCHAR}, {"parts", LogicalType::LIST(Id::VARCHAR)}});
  add_listing(loader, "scoter_workers", worker_rows,
              {{"worker", Id::VARCHAR},
               {"state", Id::VARCHAR},
               {"process", Id::BIGINT},
               {"threads", Id::BIGINT},
               {"memory_limit", Id::BIGINT},
               {"queries", Id::BIGINT},
               {"running_tasks", Id::BIGINT},
               {"waiting_tasks", Id::BIGINT},
               {"memory_bytes", Id::BIGINT},
               {"page_bytes", Id::BIGINT},
               {"spill_bytes", Id::BIGINT},
               {"spill_folder", Id::VARCHAR},
               {"error", Id::VARCHAR}});

  duckdb::PlannerExtension extension;
  extension.post_bind_function = notice_introspection;
  duckdb::PlannerExtension::Register(duckdb::DBConfig::GetConfig(loader.GetDatabaseInstance()),
                                     std::move(extension));
}

}  // namespace scoter
