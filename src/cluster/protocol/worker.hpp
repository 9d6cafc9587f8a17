// What a head and the other workers can ask of a worker, wherever it runs.
#pragma once

#include "cluster/protocol/environment.hpp"
#include "cluster/protocol/storage_access.hpp"
#include "execution/exchange/page.hpp"
#include "execution/exchange/row_range.hpp"
#include "execution/key_summary.hpp"
#include "execution/profile.hpp"
#include "execution/remote_record.hpp"
#include "plan/capabilities.hpp"
#include "plan/features.hpp"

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
  std::vector<std::string> operator_libraries;  // for a local worker
  // As the head calls workers, so they call each other.
  std::string tls_name;
  int64_t heartbeat_milliseconds = 0;
};

struct AttemptId {
  size_t stage = 0;
  size_t task = 0;
  size_t attempt = 0;

  auto operator<=>(const AttemptId&) const = default;
};

struct PartitionKey {
  AttemptId writer;
  size_t partition = 0;

  auto operator<=>(const PartitionKey&) const = default;
};

/// Where a finished attempt left a partition.
struct Location {
  std::string worker;
  PartitionKey key;
  PartitionSize size;
  std::string error;  // of a task under a limit, which counts only if a reader gets this far
  std::optional<RowRange> range;  // none for all rows

  uint64_t pages() const { return range ? range->pages : size.pages; }
  uint64_t bytes() const { return size.bytes * pages() / std::max<uint64_t>(size.pages, 1); }
};

struct TaskInput {
  size_t stage = 0;
  Exchange::Kind kind = Exchange::Kind::gather;
  bool limited = false;
  std::vector<Location> locations;  // that have rows or an error
};

struct TaskOrder {
  AttemptId id;
  bool alone = false;  // whether it must have the worker to itself
  bool profiled = false;
  Environment environment;
  StorageAccess access;
  std::string fragment;
  std::vector<TaskInput> inputs;
  Output output;
  size_t tasks = 1;  // of its stage
  Features features;
  std::vector<KeySummary> summaries;
};

/// Throws if the order has none.
const TaskInput& input_for(const Read& read, const TaskOrder& order);

/// Asks a worker for the pages of several of its partitions, one after the other.
struct PageRequest {
  std::string query;
  std::vector<Location> locations;
  Compression compression = Compression::never;
};

/// Why an attempt failed, as far as that decides on another.
enum class Fault : uint8_t {
  permanent,   // another would fail too
  lost_input,  // a worker that has its input doesn't answer
  transient,   // a store's error that may go away, or spill space that another query fills
  memory,      // memory or spill space ran out
};

struct TaskReport {
  std::string error;  // as pack_error gives it; empty if the task finished
  std::vector<PartitionSize> partitions;
  std::vector<uint32_t> page_rows;  // of an only partition, for a split of it
  uint64_t rows_scanned = 0;
  uint64_t rows_in = 0;
  uint64_t bytes_in = 0;  // of the pages that it was given
  std::vector<RemoteRecord> remote_queries;
  double cpu_seconds = 0;
  double seconds = 0;
  uint64_t spill_bytes = 0;
  std::vector<OperatorProfile> operators;
  std::vector<KeySummary> summaries;
  Fault fault = Fault::permanent;
  std::string lost_worker;
  bool is_draining = false;
};

/// The worker doesn't answer, is leaving, or no longer has the pages. Others may do its work.
class Unreachable : public duckdb::IOException {
 public:
  using IOException::IOException;
};

/// Takes how far a task has come, from 0 to 1.
using OnProgress = std::function<void(double)>;

/// Runs one query's tasks, one at a time. The worker keeps the query's pages while any of its
/// leases lasts, so a head that ends in any way leaves nothing behind.
class Lease {
 public:
  virtual ~Lease() = default;

  /// Throws only if the worker can't be reached. A task's own error is in the report.
  virtual TaskReport run(const TaskOrder& order, const OnProgress& on_progress) = 0;

  /// Frees the pages of these attempts.
  virtual void release(const std::vector<AttemptId>& attempts) = 0;

  /// Hands over the `count` pages of a partition that the head computed.
  virtual void store(const PartitionKey& key, uint64_t count, PageStream& pages) = 0;

  /// Stops the running task and all later ones. Any thread may call it.
  virtual void cancel() = 0;
};

class Worker {
 public:
  virtual ~Worker() = default;

  virtual std::shared_ptr<const Greeting> greet() = 0;
  virtual WorkerStatus status() = 0;
  virtual std::unique_ptr<Lease> lease(const LeaseTerms& terms) = 0;
  virtual std::unique_ptr<PageStream> fetch(const PageRequest& request,
                                            const std::stop_token& stop) = 0;
};

/// Finds a worker by its name in a Location.
using Peers = std::function<std::shared_ptr<Worker>(const std::string&, const LeaseTerms&)>;

}  // namespace scoter
