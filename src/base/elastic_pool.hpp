#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <thread>

namespace scoter {

/// Starts each job at once, so jobs may wait for each other. It has no thread while it is idle.
class ElasticPool {
 public:
  /// A thread without a job ends after this time.
  static constexpr std::chrono::seconds kLinger{5};

  /// The last thread calls `on_idle` before it ends.
  explicit ElasticPool(std::function<void()> on_idle = {}) : on_idle_(std::move(on_idle)) {}
  ElasticPool(const ElasticPool&) = delete;
  ElasticPool& operator=(const ElasticPool&) = delete;
  ~ElasticPool() { join(); }

  /// The job mustn't throw.
  void run(std::function<void()> job);
  /// Waits for all jobs, and for those that they start.
  void join();

 private:
  void work(std::list<std::thread>::iterator self);

  std::function<void()> on_idle_;
  std::mutex mutex_;
  std::condition_variable queued_;
  std::condition_variable ended_;
  std::deque<std::function<void()>> jobs_;
  size_t waiting_ = 0;
  bool is_joining_ = false;
  std::list<std::thread> threads_;
  std::thread last_ended_;
};

}  // namespace scoter
