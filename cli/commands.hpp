#pragma once

#include <CLI/App.hpp>

#include "stopping.hpp"

namespace scoter::cli {

/// `scoter sql` and `scoter shell`.
void add_client_commands(CLI::App& app);

/// `--workers`, `--database` and `--plugin`.
void add_head_options(CLI::App& command, std::string& workers, std::string& database,
                      std::vector<std::string>& plugins);

/// The SQL in a file, or without one that on standard input.
std::string read_script(const std::string& path);

/// Runs `set_up` silently and without workers, and then prints what `script` gives. Gives false if
/// a signal has stopped that.
bool run_on_workers(const std::string& workers, const std::string& set_up,
                    const std::string& script, Stopping& stopping);

/// `scoter demo`.
void add_demo_command(CLI::App& app);

/// `scoter serve`.
void add_serve_command(CLI::App& app);

/// `scoter worker`.
void add_worker_command(CLI::App& app);

}  // namespace scoter::cli
