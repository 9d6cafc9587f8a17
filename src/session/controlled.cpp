#include "session/controlled.hpp"

#include "session/connection_state.hpp"
#include "session/stream_error.hpp"

namespace scoter {

struct Control::State {
  std::mutex mutex;
  bool is_cancelled = false;
  std::vector<ClientContext*> running;
};

Control::Control() : state_(std::make_shared<State>()) {}

void Control::cancel() const {
  const std::scoped_lock lock(state_->mutex);
  state_->is_cancelled = true;
  for (auto* context : state_->running) context->Interrupt();
}

bool Control::is_cancelled() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->is_cancelled;
}

std::optional<double> Control::progress() const {
  const std::scoped_lock lock(state_->mutex);
  const double percent =
      state_->running.empty() ? -1 : state_->running.back()->GetQueryProgress().GetPercentage();
  return percent < 0 ? std::nullopt : std::optional(std::min(percent / 100, 1.0));
}

Controlled::Controlled(Control control, duckdb::Connection& connection)
    : control_(std::move(control)), connection_(connection) {
  const std::scoped_lock lock(control_.state_->mutex);
  control_.state_->running.push_back(connection.context.get());
}

Controlled::~Controlled() {
  const std::scoped_lock lock(control_.state_->mutex);
  std::erase(control_.state_->running, connection_.context.get());
}

duckdb::unique_ptr<duckdb::QueryResult> Controlled::run(
    duckdb::unique_ptr<duckdb::SQLStatement> statement, duckdb::QueryParameters how) const {
  return finish(*plan(std::move(statement), {}, how));
}

duckdb::unique_ptr<duckdb::PendingQueryResult> Controlled::plan(
    duckdb::unique_ptr<duckdb::SQLStatement> statement, Arguments arguments,
    duckdb::QueryParameters how) const {
  if (control_.is_cancelled()) throw duckdb::InterruptException();
  auto pending = arguments.empty() ? connection_.PendingQuery(std::move(statement), how)
                                   : connection_.PendingQuery(std::move(statement), arguments, how);
  if (pending->HasError()) pending->ThrowError();
  // Starting a statement clears an interrupt.
  const std::scoped_lock lock(control_.state_->mutex);
  if (control_.state_->is_cancelled) connection_.Interrupt();
  return pending;
}

duckdb::unique_ptr<duckdb::QueryResult> Controlled::finish(
    duckdb::PendingQueryResult& pending) const {
  auto result = pending.Execute();
  if (result->HasError()) result->ThrowError();
  if (result->type == duckdb::QueryResultType::STREAM_RESULT) {
    keep_stream_error(*connection_.context);
  } else {
    auto& whole = result->Cast<duckdb::MaterializedQueryResult>();
    ConnectionState::of(*connection_.context)
        .note_rows(changed_rows(whole).value_or(whole.RowCount()));
  }
  return result;
}

std::optional<uint64_t> changed_rows(duckdb::MaterializedQueryResult& result) {
  const bool counts = result.properties.return_type == duckdb::StatementReturnType::CHANGED_ROWS ||
                      result.statement_type == duckdb::StatementType::CREATE_STATEMENT;
  if (!counts || result.RowCount() != 1 || result.types[0] != LogicalTypeId::BIGINT)
    return std::nullopt;
  return result.GetValue(0, 0).GetValue<uint64_t>();
}

}  // namespace scoter
