#include "session/session_state.hpp"

#include "cluster/membership/discovery.hpp"
#include "session/history.hpp"

namespace scoter {

SessionState::SessionState(duckdb::DatabaseInstance& database)
    : plugins_(DatabasePlugins::of(database)),
      discovery_(std::make_shared<Discovery>()),
      last_statement_(std::make_shared<History>()) {}

// One that doesn't fit the session's own rules fails one statement, and not all.
void SessionState::take_new_plugins() {
  const auto paths = plugins_->paths();
  while (plugins_taken_ < paths.size()) registry_.load(paths[plugins_taken_++], rules_);
}

}  // namespace scoter
