#include "stopping.hpp"

namespace scoter::cli {

Stopping::Stopping() {
  sigemptyset(&signals_);
  for (const int ending : {SIGINT, SIGTERM}) {
    struct sigaction action{};
    sigaction(ending, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals_, ending);  // as in a background job
  }
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

std::jthread Stopping::watch(duckdb::Connection& connection) {
  return std::jthread([this, &connection](const std::stop_token& stop) {
    // Starting a statement clears an interrupt, so it is repeated.
    constexpr timespec kRepeat{.tv_sec = 0, .tv_nsec = 10'000'000};
    while (!stop.stop_requested()) {
      const int signal = sigtimedwait(&signals_, nullptr, &kRepeat);
      if (signal > 0 && caught_.exchange(signal) != 0) obey();
      if (is_idle_) obey();
      if (is_asked()) connection.Interrupt();
    }
  });
}

void Stopping::obey() const {
  if (!is_asked()) return;
  pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
  std::ignore = raise(caught_);
}

}  // namespace scoter::cli
