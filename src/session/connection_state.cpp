#include "session/connection_state.hpp"

#include "base/clock.hpp"
#include "cluster/head/coordinator.hpp"
#include "session/history.hpp"
#include "sources/databases/read/prefetch.hpp"
#include "sources/files/write/commit.hpp"

namespace scoter {

ConnectionState& ConnectionState::of(ClientContext& context) {
  return *context.registered_state->GetOrCreate<ConnectionState>("scoter", context);
}

void ConnectionState::adopt(std::shared_ptr<HeadQuery> query) {
  query_ = std::move(query);
  query_id_ = query_->coordinator->query();
  start_ = std::chrono::steady_clock::now();
  take_seconds();
  if (holds_tasks_) query_->coordinator->hold(true);
}

void ConnectionState::start_tasks() {
  if (std::exchange(holds_tasks_, false) && query_) query_->coordinator->hold(false);
}

// Preparing a statement plans it without running it, and without a beginning or an end.
void ConnectionState::QueryBegin(ClientContext&) {
  query_.reset();
  query_id_.clear();
  keeps_attempts_ = false;
}

void ConnectionState::QueryEnd(ClientContext& context) {
  History history{.remote_queries = finish_remote_reads(context)};
  if (const auto query = std::exchange(query_, nullptr)) {
    const TaskReport own{.written = {{.rows = query->rows_out}},
                         .rows_scanned = query->meter->rows_scanned,
                         .rows_in = query->meter->rows_in,
                         .cpu_seconds = take_seconds(),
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
  end_write(context);
  if (!std::exchange(keeps_attempts_, false))
    session_->set_last_statement(std::make_shared<History>(std::move(history)));
}

}  // namespace scoter
