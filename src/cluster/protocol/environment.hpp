// Gives a task the settings and the start time of the connection that asked.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

struct Environment {
  struct Setting {
    std::string name;
    Value value;
  };

  std::vector<Setting> settings;
  int64_t start_micros = 0;  // what now() gives
};

/// Takes them from the head's connection, inside its transaction.
Environment capture_environment(ClientContext& context);
/// Sets them for a task's own connection only, and begins its transaction.
void enter_environment(duckdb::Connection& connection, const Environment& environment);

}  // namespace scoter
