#include "listening.hpp"

#include <unistd.h>

#include <csignal>
#include <iostream>

namespace scoter::cli {
namespace {

// A killed head can't tell its workers to end. Linux's own signal for that fires as soon as the
// thread that started them ends, so they look for themselves.
constexpr timespec kCheck{.tv_sec = 0, .tv_nsec = 100'000'000};

sigset_t awaited(bool with_hangup) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int ending : {SIGINT, SIGTERM}) sigaddset(&signals, ending);
  if (with_hangup) sigaddset(&signals, SIGHUP);
  return signals;
}

}  // namespace

void add_listening_options(CLI::App& command, Listening& listening, Ending& ending) {
  command.add_option("--listen", listening.address, "Where to listen; port 0 picks a free one")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  command
      .add_option("--tls-certificate", listening.tls_certificate,
                  "The certificate and its chain, in PEM")
      ->type_name("FILE");
  command.add_option("--tls-key", listening.tls_key, "Its private key, in PEM")->type_name("FILE");
  command.add_flag("--trusted-network", listening.trusted_network,
                   "Allow listening beyond loopback without TLS");
  command
      .add_option(
          "--http", listening.http_address,
          "Where to answer /health and /metrics, and to show a server's page (default: nowhere)")
      ->type_name("HOST:PORT");
  command.add_option("--log-level", listening.log_level, "debug, info, warning or off")
      ->type_name("LEVEL")
      ->capture_default_str();
  command
      .add_option("--drain-seconds", ending.drain_seconds,
                  "How long SIGTERM waits for running queries")
      ->type_name("N")
      ->capture_default_str();
}

void prepare_signals(bool takes_hangup) {
  const sigset_t signals = awaited(takes_hangup);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  for (const int ignored : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(ignored, SIG_IGN);
}

void serve_until_stopped(const std::string& address, const Ending& ending,
                         const std::function<void()>& drain, const std::function<bool()>& is_idle,
                         const std::function<void()>& reload) {
  std::cout << "listening on " << address << '\n' << std::flush;
  const sigset_t signals = awaited(reload != nullptr);
  const auto next_ending = [&] {
    const int signal = sigtimedwait(&signals, nullptr, &kCheck);
    if (signal == SIGHUP) reload();
    return signal == SIGHUP ? -1 : signal;
  };
  int signal = -1;
  while (signal < 0 && (ending.parent == 0 || getppid() == ending.parent)) signal = next_ending();
  if (signal != SIGTERM) return;
  drain();
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::seconds(ending.drain_seconds);
  while (!is_idle() && std::chrono::steady_clock::now() < deadline) {
    if (next_ending() > 0) return;
  }
}

}  // namespace scoter::cli
