// Preloaded into a writer. Stops it at the call that STOP_AT numbers, among those that change or
// flush a staging folder: with the signal that STOP_BY numbers, or with an I/O error for 0.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

int number_in(const char* variable) {
  const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nobody sets any
  return text ? std::stoi(text) : -1;
}

bool is_staged(std::string_view path) { return path.find(".scoter-staging") != std::string::npos; }

bool is_chosen_step() {
  static std::atomic<int> steps = 0;
  return steps++ == number_in("STOP_AT");
}

template <class... Argument>
int step(const char* name, bool counts, Argument... arguments) {
  if (counts && is_chosen_step()) {
    std::ignore = std::fputs("stopped\n", stderr);
    if (number_in("STOP_BY") == 0) {
      errno = EIO;
      return -1;
    }
    kill(getpid(), number_in("STOP_BY"));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // until it has been taken
  }
  return reinterpret_cast<int (*)(Argument...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-exception-escape)
extern "C" {
int mkdir(const char* path, mode_t mode) noexcept {
  return step("mkdir", is_staged(path), path, mode);
}
int rmdir(const char* path) noexcept { return step("rmdir", is_staged(path), path); }
int unlink(const char* path) noexcept { return step("unlink", is_staged(path), path); }
int remove(const char* path) noexcept { return step("remove", is_staged(path), path); }
int link(const char* from, const char* to) noexcept {
  return step("link", is_staged(to), from, to);
}
int rename(const char* from, const char* to) noexcept {
  return step("rename", is_staged(from) || is_staged(to), from, to);
}
int fsync(int file) { return step("fsync", true, file); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-exception-escape)
