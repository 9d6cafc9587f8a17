// A worker inside your own program. `scoter worker` is a thin wrapper around this.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "scoter/listening.hpp"

namespace scoter {

/// How a worker listens, and what it may use.
struct WorkerOptions {
  /// Its token is the cluster's.
  Listening listening;
  /// 0 means one for each core.
  size_t threads = 0;
  /// A size such as "4GB". Empty means DuckDB's default, 80% of the machine's memory.
  std::string memory_limit;
  /// Where the worker makes its private spill folder. Empty means the system's temporary folder.
  std::filesystem::path spill_in;
  /// A size that the spill folder stays below. Empty means 90% of the free space.
  std::string spill_limit;
  /// Past this many queries, running or waiting, new ones are refused.
  size_t max_queries = 64;
  /// If there are any, tasks can read and write files only below these folders and URLs.
  std::vector<std::string> allowed_folders;
  /// DuckDB extensions to load, by name or path.
  std::vector<std::string> extensions;
  /// Whether those may be unsigned.
  bool allow_unsigned_extensions = false;
  /// Shared libraries of custom operators alone.
  std::vector<std::filesystem::path> operator_libraries;
  /// Whether heads may name more such libraries and plug-ins, and set the threads and the memory
  /// limit, as they do for the workers that they start.
  bool heads_load_operators = false;
  /// Copies of the heads' plug-ins.
  std::vector<std::filesystem::path> plugins;
  /// If heads may run any Python code here: the program for that, for all of this process.
  std::string python;
};

/// Serves tasks on threads of its own, from its construction to its destruction. All threads that
/// the process starts from then on get large stacks, and its JSON a limit on depth. It may open
/// more files, and its allocator keeps more of what is freed.
class WorkerServer {
 public:
  /// Throws if an option is wrong or the address is taken.
  explicit WorkerServer(const WorkerOptions& options);
  WorkerServer(const WorkerServer&) = delete;
  WorkerServer& operator=(const WorkerServer&) = delete;
  /// Stops running tasks, and removes the spill folder.
  ~WorkerServer();

  /// `host:port`, with the port that was really bound.
  std::string address() const;

  /// Takes no more queries and no more tasks than it must, but goes on serving those that it has.
  void drain();
  /// Whether no query has tasks or pages here.
  bool is_idle() const;

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace scoter
