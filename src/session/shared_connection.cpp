#include "session/shared_connection.hpp"

#include <duckdb/main/client_data.hpp>

#include "session/connection_state.hpp"

namespace scoter {

SharedConnection::SharedConnection(duckdb::DuckDB& database)
    : connection_(database), state_(ConnectionState::of(*connection_.context).session()) {}

void SharedConnection::take_turn(const std::function<void(duckdb::Connection&)>& use) {
  const std::scoped_lock lock(turn_);
  use(connection_);
  is_in_transaction_ = !connection_.IsAutoCommit();
}

duckdb::Connection SharedConnection::open_sibling() const {
  duckdb::Connection sibling(*connection_.context->db);
  duckdb::ClientData::Get(*sibling.context).temporary_objects =
      duckdb::ClientData::Get(*connection_.context).temporary_objects;
  return sibling;
}

}  // namespace scoter
