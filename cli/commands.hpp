#pragma once

#include <CLI/App.hpp>

namespace scoter::cli {

/// `scoter sql` and `scoter shell`.
void add_client_commands(CLI::App& app);

/// `scoter worker`.
void add_worker_command(CLI::App& app);

}  // namespace scoter::cli
