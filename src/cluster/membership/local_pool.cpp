#include "cluster/membership/local_pool.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/background_call.hpp"
#include "base/random_name.hpp"
#include "base/spawn.hpp"
#include "execution/python/interpreters.hpp"
#include "scoter/duckdb.hpp"
#include "service/installation.hpp"

namespace scoter {
namespace {

// Far above the usual tenth of a second, for many workers that start on a busy machine.
constexpr std::chrono::seconds kLongestStart{60};
constexpr std::string_view kReady = "listening on ";

[[noreturn]] void fail_to_start(const std::string& reason) {
  throw duckdb::IOException("Can't start a local worker with %s: %s",
                            (installation_prefix() / "bin/scoter").string(), reason);
}

}  // namespace

class LocalPool::Process {
 public:
  explicit Process(const std::string& token) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to_start(std::generic_category().message(errno));
    output_ = ends[0];
    try {
      id_ = spawn(command(token, ends[1]));
    } catch (const std::system_error& error) {
      for (const int end : ends) close(end);
      fail_to_start(error.what());
    }
    close(ends[1]);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  ~Process() {
    // A forked copy of the head must leave the workers to the original.
    if (getpid() == parent_ && is_running()) {
      kill(id_, SIGTERM);
      kill(id_, SIGCONT);
      waitpid(id_, nullptr, 0);
    }
    close(output_);
  }

  // The pipe closes when the worker ends. That also shows in hosts that reap all their children.
  bool is_running() const {
    pollfd output{.fd = output_};
    if (poll(&output, 1, 0) <= 0) return true;
    waitpid(id_, nullptr, WNOHANG);
    return false;
  }

  /// Waits for the worker's first line.
  const std::string& address(const std::function<bool()>& is_cancelled) {
    const auto deadline = std::chrono::steady_clock::now() + kLongestStart;
    for (std::string line; address_.empty();) {
      pollfd output{.fd = output_, .events = POLLIN};
      const int ready = poll(&output, 1, static_cast<int>(kCancelCheck.count()));
      if (ready < 0 && errno == EINTR) continue;
      // The worker writes its line at once, so none of it is lost here.
      if (ready == 0 && is_cancelled()) throw duckdb::InterruptException();
      if (ready == 0 && std::chrono::steady_clock::now() < deadline) continue;
      char letter = 0;
      if (ready <= 0 || read(output_, &letter, 1) != 1) {
        fail_to_start("it didn't get ready. Its messages are on standard error");
      }
      if (letter == '\n' && line.starts_with(kReady)) address_ = line.substr(kReady.size());
      line += letter;
    }
    return address_;
  }

 private:
  // The token goes in the environment, because every user can see a command line.
  Launch command(const std::string& token, int output) const {
    Launch own{{installation_prefix() / "bin/scoter", "worker", "--threads", "1", "--log-level",
                "warning", "--drain-seconds", "0", "--parent", std::to_string(parent_)},
               {{"SCOTER_TOKEN", token}},
               {{STDOUT_FILENO, output}}};
    if (const auto python = Interpreters::of_this_process().program(); !python.empty())
      own.words.push_back("--python=" + python);
    return own;
  }

  pid_t parent_ = getpid();
  pid_t id_ = 0;
  int output_ = -1;
  std::string address_;
};

LocalPool::LocalPool() : token_(random_name()) {}
LocalPool::~LocalPool() = default;

LocalPool& LocalPool::of_this_process() {
  static LocalPool pool;
  return pool;
}

std::vector<std::string> LocalPool::addresses(size_t count,
                                              const std::function<bool()>& is_cancelled) {
  std::unique_lock lock(mutex_, std::defer_lock);
  while (!lock.try_lock_for(kCancelCheck)) {
    if (is_cancelled()) throw duckdb::InterruptException();
  }
  processes_.resize(std::max(count, processes_.size()));
  const std::span wanted(processes_.data(), count);
  for (auto& process : wanted) {
    if (!process || !process->is_running()) process = std::make_unique<Process>(token_);
  }
  std::vector<std::string> addresses;
  addresses.reserve(count);
  for (const auto& process : wanted) addresses.push_back(process->address(is_cancelled));
  return addresses;
}

}  // namespace scoter
