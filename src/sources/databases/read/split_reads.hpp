#pragma once

#include "sources/databases/connections/transaction.hpp"
#include "sources/databases/read/remote.hpp"

namespace scoter {

/// Decides who reads each range of a query's split tables: a worker, on a connection that joins the
/// head's snapshot, or else the head. It keeps the sources' transactions open for any later
/// attempt.
class SplitReads {
 public:
  /// One attempt may read for as long as this lives.
  struct Admission {
    Plan fragment;
    std::vector<std::shared_ptr<void>> places;
    /// Nodes of the fragment whose rows the head has to bring.
    std::vector<std::pair<Read, RemoteQuery>> for_the_head;
  };

  explicit SplitReads(ClientContext& head) : head_(head) {}

  /// Whether the tasks of this fragment must be admitted.
  static bool reads_a_source(const Plan& fragment);
  /// Notes the sources of a fragment, before any task is admitted.
  void expect(const Plan& fragment);
  /// Waits for the connections that an attempt needs. Any thread may call it.
  Admission admit(const Plan& fragment, size_t task, size_t tasks, const Condition& is_cancelled);
  /// Whether a task failed only because its worker couldn't join a snapshot. Then the head reads
  /// the ranges of that source from now on.
  bool takes_over(const duckdb::ErrorData& error);
  /// Lets the transactions end, after the last attempt.
  void end();

 private:
  struct Held {
    SourceTransaction::Claim claim;
    size_t readers = 0;  // on workers
    bool is_unshared = false;
  };

  std::shared_ptr<void> place_for_a_worker(const Attachment& source, bool may_wait,
                                           const Condition& is_cancelled);

  ClientContext& head_;
  std::map<std::string, std::shared_ptr<Pool>> pools_;  // by the names that errors give
  std::mutex mutex_;
  std::condition_variable freed_;
  std::map<const Pool*, Held> held_;
};

}  // namespace scoter
