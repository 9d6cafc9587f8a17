#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace scoter {

/// The workers that this process started. They listen on loopback, and end when it ends.
class LocalPool {
 public:
  /// All connections of a process share this one.
  static LocalPool& of_this_process();

  LocalPool(const LocalPool&) = delete;
  LocalPool& operator=(const LocalPool&) = delete;

  /// The addresses of `count` workers. Starts those that are missing or have died, and waits for
  /// them until `is_cancelled`.
  std::vector<std::string> addresses(size_t count, const std::function<bool()>& is_cancelled);

  const std::string& token() const { return token_; }

 private:
  class Process;

  LocalPool();
  ~LocalPool();

  std::string token_;
  std::timed_mutex mutex_;
  std::vector<std::unique_ptr<Process>> processes_;
};

}  // namespace scoter
