#include "extension/table_functions.hpp"

#include <duckdb/planner/planner_extension.hpp>

#include "base/timeout.hpp"
#include "cluster/membership/discovery.hpp"
#include "session/connection_state.hpp"
#include "session/history.hpp"
#include "session/settings.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;
using Row = std::vector<Value>;

struct Listing final : duckdb::TableFunctionInfo {
  std::vector<std::pair<std::string, LogicalType>> columns;
  std::vector<Row> (*rows)(ClientContext&) = nullptr;
};

struct BoundListing final : duckdb::TableFunctionData {
  explicit BoundListing(const Listing& own) : listing(own) {}
  // Each execution must be bound, to be seen as one that only reads these functions.
  bool SupportStatementCache() const override { return false; }

  const Listing& listing;
};

struct Cursor final : duckdb::GlobalTableFunctionState {
  std::vector<Row> rows;
  size_t next = 0;
};

duckdb::unique_ptr<duckdb::FunctionData> bind_listing(ClientContext&,
                                                      duckdb::TableFunctionBindInput& input,
                                                      Types& types,
                                                      duckdb::vector<std::string>& names) {
  const auto& listing = input.info->Cast<Listing>();
  for (const auto& [name, type] : listing.columns) {
    names.push_back(name);
    types.emplace_back(type);
  }
  return make_uniq<BoundListing>(listing);
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> start(ClientContext& context,
                                                           duckdb::TableFunctionInitInput& input) {
  auto cursor = make_uniq<Cursor>();
  cursor->rows = input.bind_data->Cast<BoundListing>().listing.rows(context);
  return cursor;
}

void scan(ClientContext&, duckdb::TableFunctionInput& input, DataChunk& chunk) {
  auto& cursor = input.global_state->Cast<Cursor>();
  const size_t count = std::min<size_t>(cursor.rows.size() - cursor.next, STANDARD_VECTOR_SIZE);
  for (size_t row = 0; row < count; ++row) {
    const Row& values = cursor.rows[cursor.next++];
    for (size_t i = 0; i < values.size(); ++i) chunk.SetValue(i, row, values[i]);
  }
  chunk.SetCardinality(count);
}

void add(duckdb::ExtensionLoader& loader, const std::string& name,
         std::vector<Row> (*rows)(ClientContext&),
         std::vector<std::pair<std::string, LogicalType>> columns) {
  auto listing = duckdb::make_shared_ptr<Listing>();
  listing->columns = std::move(columns);
  listing->rows = rows;
  duckdb::TableFunction function(name, {}, scan, bind_listing, start);
  function.function_info = std::move(listing);
  loader.RegisterFunction(std::move(function));
}

Value number(uint64_t value) { return Value::BIGINT(static_cast<int64_t>(value)); }

std::vector<Row> task_rows(ClientContext& context) {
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

std::vector<Row> remote_rows(ClientContext& context) {
  std::vector<Row> rows;
  const auto history = ConnectionState::of(context).session()->last_statement();
  for (const auto& query : history->remote_queries) {
    rows.push_back({query.source, query.sql, number(query.rows)});
  }
  return rows;
}

std::vector<Row> rule_rows(ClientContext& context) {
  const auto additions = ConnectionState::of(context).additions();
  std::vector<Row> rows;
  for (const NamedRule& rule : additions->rules) {
    rows.push_back({rule.name, Value::BOOLEAN(rule.optional), rule.description,
                    Value::BOOLEAN(rule.is_adaptive)});
  }
  return rows;
}

std::vector<Row> plugin_rows(ClientContext& context) {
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

std::vector<Row> worker_rows(ClientContext& context) {
  std::vector<Row> rows;
  within_timeout(context, [&] { rows = ask_workers(context); });
  return rows;
}

// Adds, for each table that a plan reads, whether it is one of these functions.
void collect_scans(const LogicalOperator& op, std::set<bool>& are_ours) {
  if (op.type == LogicalOperatorType::LOGICAL_GET && op.children.empty()) {
    are_ours.insert(op.Cast<duckdb::LogicalGet>().function.function == scan);
  }
  for (const auto& child : op.children) collect_scans(*child, are_ours);
}

void notice_introspection(duckdb::PlannerExtensionInput& input, duckdb::BoundStatement& statement) {
  std::set<bool> are_ours;
  if (statement.plan) collect_scans(*statement.plan, are_ours);
  if (are_ours == std::set{true}) ConnectionState::of(input.context).keep_last_attempts();
}

}  // namespace

void register_table_functions(duckdb::ExtensionLoader& loader) {
  add(loader, "scoter_tasks", task_rows,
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
  add(loader, "scoter_remote_queries", remote_rows,
      {{"source", Id::VARCHAR}, {"sql", Id::VARCHAR}, {"rows", Id::BIGINT}});
  add(loader, "scoter_rules", rule_rows,
      {{"name", Id::VARCHAR},
       {"optional", Id::BOOLEAN},
       {"description", Id::VARCHAR},
       {"adaptive", Id::BOOLEAN}});
  add(loader, "scoter_plugins", plugin_rows,
      {{"path", Id::VARCHAR}, {"sha256", Id::VARCHAR}, {"parts", LogicalType::LIST(Id::VARCHAR)}});
  add(loader, "scoter_workers", worker_rows,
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
