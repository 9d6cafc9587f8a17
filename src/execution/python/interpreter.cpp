#include "execution/python/interpreter.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/background_call.hpp"
#include "base/spawn.hpp"
#include "execution/python/batches.hpp"

namespace scoter {
namespace {

constexpr int kSocketFile = 3;
constexpr int kLifelineFile = 4;
// With `-m`, any file of the current folder could take the place of a module.
constexpr const char* kServe =
    "import sys; sys.path[:] = filter(None, sys.path); "
    "from scoter._interpreter import Interpreter; Interpreter().serve()";

Launch command_for(const std::string& program, bool serves_one_head, int socket, int lifeline) {
  // A worker's own output is only its address.
  Launch command{
      {program, "-u", "-X", "faulthandler", "-c", kServe},
      {{"SCOTER_TOKEN", std::nullopt}},
      {{STDOUT_FILENO, STDERR_FILENO}, {kSocketFile, socket}, {kLifelineFile, lifeline}}};
  if (serves_one_head) command.words.emplace_back("--one-head");
  // There is a process for each core already.
  if (!std::getenv("OMP_NUM_THREADS"))  // NOLINT(concurrency-mt-unsafe): Scoter sets none
    command.variables["OMP_NUM_THREADS"] = "1";
  return command;
}

// Whether it has, within that time. It stays to be reaped, so that its id stays its own.
bool ends_within(pid_t id, std::chrono::milliseconds time) {
  for (const auto deadline = Interpreter::Clock::now() + time;;
       std::this_thread::sleep_for(kCancelCheck)) {
    siginfo_t info{};
    if (waitid(P_PID, static_cast<id_t>(id), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        info.si_pid != 0)
      return true;
    if (Interpreter::Clock::now() >= deadline) return false;
  }
}

std::string text_of_status(std::optional<int> known) {
  if (!known) return "an unknown status";
  const int status = *known;
  if (WIFEXITED(status)) return std::format("status {}", WEXITSTATUS(status));
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc's is safe
  return std::format("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

}  // namespace

Interpreter::Interpreter(const std::string& program, bool serves_one_head) : program_(program) {
  std::array socket{-1, -1};
  std::array lifeline{-1, -1};
  try {
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socket.data()) != 0 ||
        pipe2(lifeline.data(), O_CLOEXEC) != 0)
      throw std::system_error(errno, std::generic_category());
    id_ = spawn(command_for(program, serves_one_head, socket[1], lifeline[0]));
  } catch (const std::system_error& error) {
    for (const int file : {socket[0], socket[1], lifeline[0], lifeline[1]}) close(file);
    throw duckdb::IOException("Can't start Python as %s: %s", program, error.what());
  }
  // If this process dies, the pipe closes and Linux kills that group, whatever its code is doing.
  fcntl(lifeline[0], F_SETOWN, -id_);
  fcntl(lifeline[0], F_SETSIG, SIGKILL);
  fcntl(lifeline[0], F_SETFL, O_ASYNC);
  close(lifeline[0]);
  constexpr int kBufferBytes = 4 << 20;  // so that a batch takes few turns, if the system allows it
  for (const int end : socket) setsockopt(end, SOL_SOCKET, SO_SNDBUF, &kBufferBytes, sizeof(int));
  close(socket[1]);
  socket_ = socket[0];
  lifeline_ = lifeline[1];
}

Interpreter::~Interpreter() {
  if (id_ != 0) end();
  close(socket_);
  close(lifeline_);
}

std::optional<int> Interpreter::end() {
  kill(-id_, SIGKILL);
  int status = 0;
  return waitpid(std::exchange(id_, 0), &status, 0) > 0 ? std::optional(status) : std::nullopt;
}

bool Interpreter::is_ready() const {
  pollfd own{.fd = socket_, .events = POLLIN};
  return !is_in_call_ && poll(&own, 1, 0) == 0;
}

// A process that it has forked may keep the socket open after its own end.
void Interpreter::wait_for(short event, const std::function<bool()>& is_cancelled) const {
  pollfd own{.fd = socket_, .events = event};
  while (poll(&own, 1, static_cast<int>(kCancelCheck.count())) <= 0) {
    if (is_cancelled()) throw duckdb::InterruptException();
    if (ends_within(id_, {}) && poll(&own, 1, 0) == 0) throw Ended();
  }
}

void Interpreter::send(std::string_view bytes, const std::function<bool()>& is_cancelled) const {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) throw Ended();
    if (sent < 0) wait_for(POLLOUT, is_cancelled);
    bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(sent, 0)));
  }
}

void Interpreter::receive(void* target, size_t size,
                          const std::function<bool()>& is_cancelled) const {
  for (size_t done = 0; done < size;) {
    const ssize_t got = recv(socket_, static_cast<char*>(target) + done, size - done, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) throw Ended();
    if (got < 0) wait_for(POLLIN, is_cancelled);
    done += static_cast<size_t>(std::max<ssize_t>(got, 0));
  }
}

void Interpreter::fail_for_its_end(const Code& code) {
  ends_within(id_, std::chrono::seconds(1));
  const std::string status = text_of_status(end());
  if (!has_started_) {
    throw duckdb::IOException(
        "%s ended with %s before it was ready. It needs the package scoter, in this version. Its "
        "messages are on standard error",
        program_, status);
  }
  throw duckdb::IOException("Python ended with %s while it ran '%s'", status, code.name);
}

Interpreter::Reply Interpreter::call(const Code& code, nlohmann::json header,
                                     const arrow::BufferVector& rows,
                                     const std::function<bool()>& is_cancelled) try {
  is_in_call_ = true;
  if (char greeting = 0; !has_started_) receive(&greeting, 1, is_cancelled);
  has_started_ = true;
  const std::string_view pickled = has_loaded(code) ? std::string_view() : code.pickled;
  header["key"] = code.key;
  if (!pickled.empty()) {
    std::erase_if(loaded_, [](const auto& own) { return own.second + kIdleTime < Clock::now(); });
    header["keep"] = nlohmann::json::array();
    for (const auto& key : std::views::keys(loaded_)) header["keep"].push_back(key);
  }
  std::string text = header.dump();
  std::array<uint64_t, 3> sizes{text.size(), pickled.size(), 0};
  for (const auto& part : rows) sizes[2] += static_cast<uint64_t>(part->size());
  text.insert(0, reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
  send(text, is_cancelled);
  send(pickled, is_cancelled);
  for (const auto& part : rows) send(std::string_view(*part), is_cancelled);

  std::array<uint64_t, 2> answered{};
  receive(answered.data(), sizeof answered, is_cancelled);
  text.resize(answered[0]);
  receive(text.data(), text.size(), is_cancelled);
  Reply reply{nlohmann::json::parse(text),
              or_throw(arrow::AllocateBuffer(static_cast<int64_t>(answered[1])))};
  receive(reply.rows->mutable_data(), answered[1], is_cancelled);
  last_use_ = Clock::now();
  if (!reply.header.contains("fault")) loaded_[code.key] = last_use_;
  is_in_call_ = false;
  return reply;
} catch (const Ended&) {
  fail_for_its_end(code);
}

}  // namespace scoter
