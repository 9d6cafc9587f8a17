// A source's table that several workers read, each a range of its pages.
#pragma once

#include "federation/remote.hpp"

namespace scoter {

struct PostgresView;

constexpr std::string_view kSourceFormat = "source";

/// Whether workers can read the table of this statement, which has one.
bool can_be_split(const Select& select, bool workers_are_local);

/// The rows of such a statement. Its tasks can be encoded once `SplitReads` has admitted them.
std::shared_ptr<const Table> split(std::shared_ptr<const Remote> remote);

/// What one run of a query holds in the sources that its workers read: a snapshot of each, from the
/// first task's start on, so that all tables and all attempts see the same rows.
class SplitReads {
 public:
  /// One attempt may read for as long as this lives.
  struct Admission {
    Plan fragment;  // whose tables name their snapshots
    std::vector<std::unique_ptr<Pool::Place>> places;
  };

  /// Notes the sources of a fragment, before any task is admitted.
  void expect(const Plan& fragment);
  /// Waits for the connections that an attempt needs. Any thread may call it.
  Admission admit(const Plan& fragment, const std::function<bool()>& is_cancelled);
  /// Ends the snapshots, after the last attempt.
  void end() { snapshots_.clear(); }

 private:
  struct Held {
    Attachment source;
    // It locks no table: an ALTER TABLE would queue behind it, later readers behind that, and it
    // would wait for them forever.
    std::unique_ptr<Pool::Place> place;
    std::shared_ptr<const PostgresView> view;
  };

  void take_snapshots(const std::function<bool()>& is_cancelled);

  std::mutex mutex_;
  std::map<const Pool*, Held> snapshots_;
};

/// One task's share of such a table, from the bytes of Table::encode_split.
std::shared_ptr<const Table> decode_source_split(std::string_view bytes);

}  // namespace scoter
