// A worker inside your own program. `scoter worker` is a thin wrapper around this.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace scoter {

/// How a worker listens, and what it may use.
struct WorkerOptions {
  /// `host:port`. Port 0 picks a free one.
  std::string listen = "127.0.0.1:0";
  /// The cluster's secret. Without one, any process on this machine may send tasks.
  std::string token;
  /// Allows listening beyond loopback, where the token and the rows travel unencrypted.
  bool trusted_network = false;
  /// 0 means one for each core.
  size_t threads = 0;
  /// A size such as "4GB". Empty means DuckDB's default, 80% of the machine's memory.
  std::string memory_limit;
  /// Where the worker makes its private spill folder. Empty means the system's temporary folder.
  std::filesystem::path spill_in;
  /// DuckDB extensions to load, by name or path.
  std::vector<std::string> extensions;
  /// Whether those may be unsigned.
  bool allow_unsigned_extensions = false;
  /// Shared libraries of custom operators.
  std::vector<std::filesystem::path> operator_libraries;
  /// Whether heads may name more such libraries, as they do for the workers that they start.
  bool heads_load_operators = false;
};

/// Serves tasks on threads of its own, from its construction to its destruction.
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

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace scoter
