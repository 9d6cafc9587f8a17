#pragma once

#include "sources/databases/connections/pool.hpp"
#include "sources/databases/driver/writing.hpp"

namespace scoter {

/// One source at one moment, for one of DuckDB's transactions. It pins a connection with a
/// snapshot. Statements take turns on that, unless other connections can join the snapshot.
class SourceTransaction : public std::enable_shared_from_this<SourceTransaction> {
 public:
  /// The transaction ends when the last of these is gone.
  using Claim = std::shared_ptr<void>;

  /// Whether it is going to change the source.
  enum class Changes : uint8_t { never, perhaps, certainly };

  /// `interrupted` must outlive every call but `end`.
  SourceTransaction(Attachment source, Changes changes, const std::atomic<bool>& interrupted)
      : source_(std::move(source)), changes_(changes), interrupted_(interrupted) {}

  /// It counts only before `begin`.
  void expect_changes() { changes_ = Changes::certainly; }

  Claim claim();
  /// Takes the snapshot, unless it has done so or has ended.
  void begin(const Condition& is_cancelled);
  bool has_begun();
  bool has_ended() const { return has_ended_; }
  /// The name under which others join the snapshot. Empty if they can't, or would miss changes.
  std::string snapshot();

  /// Runs one statement, after `begin`. Once `is_unwanted`, it is stopped.
  void run(const Condition& is_unwanted, const Act& act);
  /// The same for one whose effects stay, unless it throws.
  void change(const Condition& is_unwanted, const std::function<void(WritingConnection&)>& act);
  /// A statement may have set something on the connection, so that isn't used again.
  void close_at_the_end() { closes_ = true; }
  /// Whether a statement is waiting for the running one.
  bool has_waiters() const { return waiters_ > 0; }

  /// Makes its changes last, if it has any, or throws. No statement may be running.
  void commit();
  /// Gives the connection back, now or when its statement has ended.
  void end();

 private:
  using Place = std::unique_ptr<Pool::Place>;

  Place try_to_join(const Condition& is_cancelled);
  void run_on(Pool::Place& place, const Condition& is_unwanted, const Act& act);
  void give_back(Place pinned);
  void end_on(Place place) const;

  const Attachment source_;
  std::atomic<Changes> changes_;
  const std::atomic<bool>& interrupted_;
  std::atomic<size_t> claims_ = 0;
  std::atomic<size_t> waiters_ = 0;
  std::atomic<bool> has_ended_ = false;
  std::atomic<bool> has_changes_ = false;
  std::atomic<bool> closes_ = false;

  std::mutex mutex_;
  std::condition_variable freed_;
  bool has_begun_ = false;
  bool has_snapshots_ = true;  // if not, each statement takes any connection
  bool is_lost_ = false;
  std::string snapshot_;
  Place pinned_;  // null while a statement has it
};

}  // namespace scoter
