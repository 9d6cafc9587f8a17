// Gives a task the settings and the start time of the connection that asked.
#pragma once

#include "plan/snapshot.hpp"

namespace scoter {

/// Takes them from the head's connection, inside its transaction.
Environment capture_environment(ClientContext& context);

/// Sets them for a task's own connection only, and begins its transaction.
void enter_environment(duckdb::Connection& connection, const Environment& environment);

}  // namespace scoter
