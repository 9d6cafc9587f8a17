#pragma once

#include <chrono>
#include <condition_variable>
#include <list>

#include "scoter/duckdb.hpp"

namespace scoter {

/// Lets a few tasks run at a time. A task waits only for those of queries that have had little more
/// of the worker than its own, so a short query passes a long one, and no query waits for ever.
class Admission {
 public:
  using Clock = std::chrono::steady_clock;

  /// The time that one query's ended tasks have run.
  struct Account {
    Clock::duration used{};
  };

  explicit Admission(size_t places) : places_(places) {}

  void set_places(size_t places);

  /// Waits for a place, which lasts as long as the result. Throws if stopped first.
  std::shared_ptr<void> enter(Account& account, bool alone, const std::stop_token& stop);
  /// Calls `use` only if no task is running. None starts meanwhile.
  void between_tasks(const std::function<void()>& use) const;

  size_t running() const { return count(true); }
  size_t waiting() const { return count(false); }

 private:
  struct Entry {
    Account* account = nullptr;
    bool alone = false;
    std::optional<Clock::time_point> started;
  };

  size_t count(bool started) const;
  bool has_room(const Entry& entry, Clock::time_point now) const;
  bool is_next(const Entry& entry) const;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  size_t places_;
  std::list<Entry> entries_;  // in the order of their arrival
};

}  // namespace scoter
