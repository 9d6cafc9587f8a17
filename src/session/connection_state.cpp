#include "session/connection_state.hpp"

#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/database_manager.hpp>

#include "base/clock.hpp"
#include "cluster/head/coordinator.hpp"
#include "session/analysis/analysis.hpp"
#include "session/history.hpp"
#include "sources/databases/read/prefetch.hpp"
#include "sources/files/write/commit.hpp"

namespace scoter {
namespace {

// As DuckLake asks its hidden database of metadata.
bool serves_an_extension(ClientContext& context) {
  const auto paths = duckdb::ClientData::Get(context).catalog_search_path->GetSetPaths();
  const auto database =
      paths.empty() ? nullptr : duckdb::DatabaseManager::Get(context).GetDatabase(paths[0].catalog);
  return database && database->GetVisibility() == duckdb::AttachVisibility::HIDDEN;
}

}  // namespace

ConnectionState& ConnectionState::of(ClientContext& context) {
  return *context.registered_state->GetOrCreate<ConnectionState>("scoter", context);
}

// A connection that closes during an exception ends no query.
ConnectionState::~ConnectionState() {
  if (!record_) return;
  record_->end_statement(0, nullptr);
  if (owns_record_) record_->end(nullptr);
}

void ConnectionState::note_rows(uint64_t rows) {
  if (record_ && owns_record_) record_->set_rows(rows);
}

void ConnectionState::adopt(ClientContext& context, std::shared_ptr<HeadQuery> query) {
  query_ = std::move(query);
  query_id_ = query_->coordinator->query();
  start_ = std::chrono::steady_clock::now();
  if (record_ && !record_->has_ended()) record_->follow(context, query_->coordinator);
  if (holds_tasks_) query_->coordinator->hold(true);
}

void ConnectionState::start_tasks() {
  if (std::exchange(holds_tasks_, false) && query_) query_->coordinator->hold(false);
}

// Preparing a statement plans it without running it, and without a beginning or an end.
void ConnectionState::QueryBegin(ClientContext& context) {
  query_.reset();
  query_id_.clear();
  keeps_attempts_ = false;
  take_seconds();
  record_ = std::exchange(given_record_, nullptr);
  const std::string& sql =
      is_running_frame() && !origin.empty() ? origin : context.GetCurrentQuery();
  owns_record_ = !record_ && log_->lists_all() && !session_->is_served() && !sql.empty() &&
                 !serves_an_extension(context);
  if (owns_record_) {
    record_ = log_->open("", sql, [&context] { context.Interrupt(); });
    record_->start();
  }
  if (record_) record_->follow(context);
}

void ConnectionState::end_record(const HeadQuery* query, double own_cpu_seconds) {
  double cpu_seconds = own_cpu_seconds;
  std::shared_ptr<Analysis> analysis;
  if (query && owns_record_) record_->set_rows(query->changed_rows.value_or(query->rows_out));
  if (query && query->coordinator->has_workers()) {
    analysis = std::make_shared<Analysis>(
        Analysis::of(*query->coordinator, {{.rows = query->rows_out, .seconds = own_cpu_seconds}}));
    cpu_seconds += query->coordinator->cpu_seconds();
    log_->note_analysis(record_);
  }
  record_->end_statement(cpu_seconds, std::move(analysis));
}

void ConnectionState::QueryEnd(ClientContext& context,
                               duckdb::optional_ptr<duckdb::ErrorData> error) {
  History history{.remote_queries = finish_remote_reads(context)};
  const double cpu_seconds = take_seconds();
  const auto query = std::exchange(query_, nullptr);
  if (query) {
    const TaskReport own{.written = {{.rows = query->rows_out}},
                         .rows_scanned = query->meter->rows_scanned,
                         .rows_in = query->meter->rows_in,
                         .cpu_seconds = cpu_seconds,
                         .seconds = seconds_since(start_)};
    query->coordinator->end();
    history.query = query->coordinator->query();
    history.attempts = query->coordinator->attempts();
    history.attempts.insert(history.attempts.begin(), {{}, kHeadName, own});
    for (const auto& attempt : history.attempts) {
      std::ranges::copy(attempt.report.remote_queries, std::back_inserter(history.remote_queries));
      const auto [inputs, is_new] = history.inputs.try_emplace(attempt.id.stage);
      if (!is_new) continue;
      for (const auto& input : query->coordinator->shape(attempt.id.stage).inputs)
        inputs->second.insert(input.stage);
    }
    if (!query->coordinator->has_workers()) history.attempts.clear();
  }
  if (record_) end_record(query.get(), cpu_seconds);
  if (record_ && owns_record_) record_->end(error && error->HasError() ? error.get() : nullptr);
  if (!owns_record_) record_ = nullptr;
  if (const auto page = is_running_frame() ? nullptr : session_->page()) page->follow(context);
  end_write(context);
  if (!std::exchange(keeps_attempts_, false))
    session_->set_last_statement(std::make_shared<History>(std::move(history)));
}

}  // namespace scoter
