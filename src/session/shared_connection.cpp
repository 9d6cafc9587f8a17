#include "session/shared_connection.hpp"

#include <duckdb/main/client_data.hpp>

#include "session/connection_state.hpp"

namespace scoter {

SharedConnection::SharedConnection(duckdb::DuckDB& database)
    : connection_(database), state_(ConnectionState::of(*connection_.context).session()) {}

void SharedConnection::take_turn(const std::function<void(duckdb::Connection&)>& use) {
  const std::scoped_lock lock(turn_);
  // Also after an error: a script may have begun a transaction before it failed.
  const auto note = [](SharedConnection* self) {
    self->is_in_transaction_ = !self->connection_.IsAutoCommit();
  };
  const std::unique_ptr<SharedConnection, decltype(note)> at_the_end(this, note);
  use(connection_);
}

ConnectionSnapshot SharedConnection::now() {
  const std::scoped_lock lock(turn_);
  const ReadingTransaction transaction(*connection_.context);
  return ConnectionSnapshot::of(*connection_.context);
}

duckdb::Connection SharedConnection::open_sibling() const {
  duckdb::Connection sibling(*connection_.context->db);
  duckdb::ClientData::Get(*sibling.context).temporary_objects =
      duckdb::ClientData::Get(*connection_.context).temporary_objects;
  return sibling;
}

}  // namespace scoter
