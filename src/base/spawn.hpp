#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace scoter {

struct Launch {
  std::vector<std::string> words;  // the first is a path, or a name on PATH
  /// What differs from this process's environment. Those without a value are removed.
  std::map<std::string, std::optional<std::string>> variables;
  /// For each descriptor of the child, the one here that it copies. Its input is empty.
  std::map<int, int> files;
};

/// Starts it in a process group of its own, so that Ctrl-C doesn't reach it. Throws
/// std::system_error.
pid_t spawn(Launch command);

}  // namespace scoter
