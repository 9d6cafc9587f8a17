#include "base/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

namespace scoter {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (auto& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_of(const Launch& command) {
  std::vector<std::string> all;
  for (char* const* variable = environ; *variable; ++variable) {
    const std::string text = *variable;
    if (!command.variables.contains(text.substr(0, text.find('=')))) all.push_back(text);
  }
  for (const auto& [name, value] : command.variables) {
    if (value) all.push_back(name + "=" + *value);
  }
  return all;
}

}  // namespace

pid_t spawn(Launch command) {
  auto variables = environment_of(command);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  // By way of higher numbers, since one's target may be another's source.
  std::vector<int> copies;
  for (const auto& [target, source] : command.files) {
    copies.push_back(fcntl(source, F_DUPFD_CLOEXEC, command.files.rbegin()->first + 1));
    posix_spawn_file_actions_adddup2(&files, copies.back(), target);
  }
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  pid_t id = 0;
  const int error = posix_spawnp(&id, command.words[0].c_str(), &files, &attributes,
                                 pointers_to(command.words).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  for (const int copy : copies) close(copy);
  if (error != 0) throw std::system_error(error, std::generic_category());
  return id;
}

}  // namespace scoter
