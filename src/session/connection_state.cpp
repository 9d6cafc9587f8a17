#include "session/connection_state.hpp"

namespace scoter {

ConnectionState& ConnectionState::of(ClientContext& context) {
  return *context.registered_state->GetOrCreate<ConnectionState>("scoter");
}

void ConnectionState::adopt(std::shared_ptr<HeadQuery> query) {
  query_ = std::move(query);
  start_ = std::chrono::steady_clock::now();
  take_seconds();
}

// Preparing a statement plans it without running it, and without a beginning or an end.
void ConnectionState::QueryBegin(ClientContext&) {
  query_.reset();
  keeps_attempts_ = false;
}

void ConnectionState::QueryEnd() {
  const bool keeps_attempts = std::exchange(keeps_attempts_, false);
  const auto query = std::exchange(query_, nullptr);
  if (!query) {
    if (!keeps_attempts) session_->set_last_attempts({});
    return;
  }
  auto attempts = query->coordinator->end();
  const TaskReport own{.partitions = {{.rows = query->rows_out}},
                       .rows_scanned = query->meter->rows_scanned,
                       .rows_in = query->meter->rows_in,
                       .cpu_seconds = take_seconds(),
                       .seconds = seconds_since(start_)};
  attempts.insert(attempts.begin(), {{}, kHeadName, own});
  session_->set_last_attempts(std::move(attempts));
}

}  // namespace scoter
