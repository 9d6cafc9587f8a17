// A folder's lock lasts for the whole write, since a swap would carry off the files that another
// writer is staging. On disk it is a file lock, which ends with its process.
#pragma once

#include "scoter/duckdb.hpp"
#include "sources/files/commit/record.hpp"

namespace scoter {

/// Files by their paths inside a folder.
using Names = std::set<std::string>;

/// A folder in some store, whose files one write changes all at once.
class Folder {
 public:
  virtual ~Folder() = default;

  /// The absolute path or URL that an arrival's `staged` is relative to.
  virtual const std::string& staging_root() const = 0;
  /// Whether workers can write there.
  virtual bool is_shared() const { return true; }

  /// Waits until no one else writes this folder, one around it or one inside it, and keeps them
  /// out from then on. Makes `kStaging/id` for the attempts. Gives the folder's data files.
  virtual Names begin(ClientContext& context) = 0;

  /// The data files as they are now.
  virtual Names list(ClientContext& context) = 0;

  /// The steps of a Sink. `change` has arrivals and departures, which fit the last `list`.
  virtual void prepare(ClientContext& context, Record change) = 0;
  virtual void commit(ClientContext& context) = 0;
  virtual void end() noexcept = 0;
};

[[noreturn]] inline void fail_to_see(const std::string& staged) {
  throw duckdb::IOException(
      "The head can't see the file \"%s\". It and every worker need that folder under the same "
      "path",
      staged);
}

}  // namespace scoter
