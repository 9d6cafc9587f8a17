// How queries on disk and a commit make way for each other.
#pragma once

#include "scoter/duckdb.hpp"
#include "sources/files/commit/disk.hpp"

namespace scoter {

/// The folders that one query reads in. A commit on this machine gives it a little time to end.
class Pins {
 public:
  /// Waits until none of the folders is being committed, and remedies what dead heads left in them.
  /// `pinned` are pinned too. Gives whether it had to do either.
  bool enter(ClientContext& context, const std::vector<std::string>& pinned,
             const std::set<std::string>& others = {});

  bool has(const std::string& folder) const { return folders_.contains(folder); }
  void release() { folders_.clear(); }

 private:
  std::map<std::string, disk::Handle> folders_;
};

/// Keeps new queries out of a locked folder, and gives those that are in it time to end.
void close_to_readers(ClientContext& context, const std::string& folder);

/// Clears up after a write of the folder whose head is dead. False if one that lives is at work.
bool settle(const std::string& folder);

}  // namespace scoter
