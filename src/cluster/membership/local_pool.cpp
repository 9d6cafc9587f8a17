#include "cluster/membership/local_pool.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/background_call.hpp"
#include "base/random_name.hpp"
#include "scoter/duckdb.hpp"
#include "service/installation.hpp"

namespace scoter {
namespace {

// Far above the usual tenth of a second, for many workers that start on a busy machine.
constexpr std::chrono::seconds kLongestStart{60};
constexpr std::string_view kReady = "listening on ";

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (auto& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The token goes in the environment, because every user can see a command line.
std::vector<std::string> environment_with(const std::string& token) {
  std::vector<std::string> variables{"SCOTER_TOKEN=" + token};
  for (char* const* variable = environ; *variable; ++variable) {
    if (!std::string_view(*variable).starts_with("SCOTER_TOKEN="))
      variables.emplace_back(*variable);
  }
  return variables;
}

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
    const int error = spawn(token, ends[1]);
    close(ends[1]);
    if (error != 0) {
      close(output_);
      fail_to_start(std::generic_category().message(error));
    }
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
  int spawn(const std::string& token, int output) {
    std::vector<std::string> arguments{installation_prefix() / "bin/scoter",
                                       "worker",
                                       "--threads",
                                       "1",
                                       "--log-level",
                                       "warning",
                                       "--drain-seconds",
                                       "0",
                                       "--parent",
                                       std::to_string(parent_)};
    auto variables = environment_with(token);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    // In a group of its own, so that Ctrl-C stops the query and not the workers.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const int error = posix_spawn(&id_, arguments[0].c_str(), &files, &attributes,
                                  pointers_to(arguments).data(), pointers_to(variables).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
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
