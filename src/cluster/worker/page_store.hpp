#pragma once

#include "cluster/protocol/pages.hpp"
#include "cluster/worker/admission.hpp"
#include "execution/exchange/task_output.hpp"

namespace scoter {

/// The pages of one query on a worker, and what else the worker keeps for as long as that lasts.
class PageStore {
 public:
  void put(const AttemptId& writer, TaskOutput output);
  /// Gives them, so that the caller chooses the thread that frees them.
  std::shared_ptr<const TaskOutput> remove(const AttemptId& writer);
  uint64_t bytes();

  /// Throws Unreachable if a run's pages are gone, and DuckDB's error if not even one finds memory.
  PageReply read(const PageRequest& request);

  Admission::Account account;
  std::atomic<uint64_t> attempts = 0;
  std::atomic<size_t> tasks_now = 0;
  std::atomic<bool> is_resting = false;

 private:
  std::mutex mutex_;
  std::map<AttemptId, std::shared_ptr<const TaskOutput>> outputs_;
};

}  // namespace scoter
