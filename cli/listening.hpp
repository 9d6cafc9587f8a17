// What `scoter worker` and `scoter serve` share.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <scoter/listening.hpp>

namespace scoter::cli {

struct Ending {
  unsigned drain_seconds = 30;
  pid_t parent = 0;  // with which the process ends
};

void add_listening_options(CLI::App& command, Listening& listening, Ending& ending);

/// Call this before any thread starts, so that signals reach only `serve_until_stopped`.
void prepare_signals(bool takes_hangup = false);

/// Says that the server is ready, and waits. After SIGTERM it drains until the server is idle, the
/// time is up, or a second signal comes. SIGHUP calls `reload`, if there is one.
void serve_until_stopped(const std::string& address, const Ending& ending,
                         const std::function<void()>& drain, const std::function<bool()>& is_idle,
                         const std::function<void()>& reload = nullptr);

}  // namespace scoter::cli
