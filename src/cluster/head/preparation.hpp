// What the head has to wait for before some attempts can start: credentials, a source's
// connections, pages that only it has, lost partitions of a persisted frame, and for a later
// attempt a sign of life from its worker.
#pragma once

#include "cluster/protocol/orders.hpp"
#include "execution/exchange/task_output.hpp"

namespace scoter {

class Persisted;
class SplitReads;

struct Unprepared {
  TaskOrder order;
  std::string worker;
  Plan fragment;
  size_t tasks = 1;
  std::set<size_t> origins;
  std::shared_ptr<const TaskOutput>
      own_pages;  // of a head's stage, whose task only hands them over
  std::stop_token stop;
};

class Preparation {
 public:
  /// Waits until the attempt's worker has taken the pages, and throws its error.
  using OnStore = std::function<void(Store)>;

  Preparation(ClientContext& head, const Stages& stages);

  SplitReads& split_reads() { return *split_reads_; }
  /// Until `end`, the persisted frames that the stages read keep their pages. A query that has
  /// rested begins again for another connection.
  void begin(ClientContext& head);
  void end();
  /// Those that workers read.
  void make_frames_whole(const Stages& stages, const std::function<bool()>& is_stopped);

  bool is_needed_for(const AttemptId& id, const Stage& stage) const;

  /// Completes the order. Gives what the attempt must hold while it runs. Any thread may call it.
  std::vector<std::shared_ptr<void>> prepare(Unprepared& attempt, const OnStore& store);

 private:
  ClientContext* head_ = nullptr;
  std::set<std::shared_ptr<Persisted>> persisted_;
  std::vector<std::shared_ptr<void>> holds_;
  const StorageCredentials credentials_;
  std::shared_ptr<SplitReads> split_reads_;
  std::atomic<uint32_t> ranges_brought_ = 0;
};

}  // namespace scoter
