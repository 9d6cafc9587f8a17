// Reads the pages of earlier tasks, with one request at a time to each worker that has some.
#pragma once

#include <stop_token>

#include "cluster/protocol/worker.hpp"

namespace scoter {

struct Fetching {
  std::string query;
  std::function<std::shared_ptr<Worker>(const std::string&)> worker_named;
  Compression compression = Compression::never;
  std::stop_token stop;
  /// Called now and then while only one worker's pages are missing, with how far it has fallen
  /// behind a slow link. It may throw.
  std::function<void(const std::string&, double)> on_wait;
  /// Called before Unreachable is thrown. May be null.
  std::function<void(const std::string&)> on_lost;
};

struct Wanted {
  std::span<const Slice> slices;
  IndexRange pages{0, SIZE_MAX};  // of an only writer
  bool in_order = true;           // of the writers; otherwise as the pages arrive
  uint64_t ahead_bytes = 0;       // about what it may hold that hasn't been read
};

/// Sends its first requests at once. `fetching` must outlive it.
std::unique_ptr<PageStream> fetch_pages(const Directory& directory, const Wanted& wanted,
                                        const Fetching& fetching);

/// The part of a directory's list that belongs to these tasks.
template <class Entry>
std::span<const Entry> entries_of(const std::vector<Entry>& entries, IndexRange tasks) {
  return {std::ranges::lower_bound(entries, tasks.first, {}, &Entry::task),
          std::ranges::lower_bound(entries, std::max(tasks.first, tasks.last), {}, &Entry::task)};
}

}  // namespace scoter
