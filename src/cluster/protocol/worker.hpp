// What a head and the other workers can ask of a worker, wherever it runs. No call waits.
#pragma once

#include <future>

#include "base/local_file.hpp"
#include "cluster/protocol/orders.hpp"
#include "cluster/protocol/reports.hpp"
#include "plan/capabilities.hpp"
#include "plugins/loaded_library.hpp"

namespace scoter {

struct Greeting {
  size_t threads = 0;
  Capabilities capabilities;
};

struct WorkerStatus {
  int64_t process = 0;
  size_t threads = 0;
  uint64_t memory_limit = 0;
  size_t queries = 0;
  uint64_t page_bytes = 0;
  std::string spill_folder;
  bool is_draining = false;
  size_t running_tasks = 0;
  size_t waiting_tasks = 0;
  uint64_t memory_bytes = 0;
  uint64_t spill_bytes = 0;
};

/// A local worker's part of the head's cores, memory and spill space.
struct ResourceShare {
  size_t threads = 0;
  uint64_t memory_bytes = 0;
  std::optional<uint64_t> spill_bytes;

  bool operator==(const ResourceShare&) const = default;
};

/// How to call a worker.
struct Channel {
  std::string token;
  std::optional<std::string> tls_roots;  // in PEM; empty for the system's; none for no TLS
  std::string tls_name;                // that its certificate must have, if not that of its address
  int64_t heartbeat_milliseconds = 0;  // 0 for the default

  auto operator<=>(const Channel&) const = default;
};

struct LeaseTerms {
  std::string query;   // random, so that heads need no agreement
  std::string worker;  // the name by which this query knows the worker
  std::optional<ResourceShare> share;
  std::vector<LoadedLibrary> libraries;  // the head's
  // As the head calls workers, so they call each other.
  std::string tls_name;
  int64_t heartbeat_milliseconds = 0;
};

/// One query's hold on a worker. When it ends, in any way, the worker stops the query's tasks and
/// frees its pages.
class Lease {
 public:
  virtual ~Lease() = default;

  /// The worker follows them in order.
  virtual void send(std::vector<Instruction> instructions) = 0;
};

class Worker {
 public:
  /// Called on another thread, which it mustn't hold up. That may be after the lease has ended.
  using OnEvent = std::function<void(LeaseEvent)>;
  /// Called once, on any thread, which it mustn't hold up.
  using OnPages = std::function<void(std::variant<Failure, PageReply>)>;

  virtual ~Worker() = default;

  virtual std::shared_future<std::shared_ptr<const Greeting>> greet() = 0;
  virtual std::future<WorkerStatus> status() = 0;
  /// Tells whether it may read that very file. It calls once, on any thread.
  virtual void look_for(const LocalFile& file, std::function<void(bool)> on_answer) = 0;
  virtual std::unique_ptr<Lease> lease(const LeaseTerms& terms, OnEvent on_event) = 0;
  virtual void fetch(const PageRequest& request, OnPages on_pages) = 0;

  /// Those that the queries of this process have on it now.
  std::atomic<size_t> attempts = 0;
};

/// Finds a worker by its name in a Directory.
using Peers = std::function<std::shared_ptr<Worker>(const std::string&, const LeaseTerms&)>;

}  // namespace scoter
