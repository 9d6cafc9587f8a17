// What a worker tells a head.
#pragma once

#include "cluster/protocol/pages.hpp"
#include "execution/key_summary.hpp"
#include "execution/profile.hpp"
#include "execution/remote_record.hpp"
#include "execution/splitters.hpp"

namespace scoter {

/// Why an attempt failed, as far as that decides on another.
enum class Fault : uint8_t {
  permanent,   // another would fail too
  lost_input,  // a worker that has its input doesn't answer
  transient,   // a store's error that may go away, or spill space that another query fills
  memory,      // memory or spill space ran out
};

/// What an attempt wrote. Its size doesn't grow with the count of its readers.
struct Written {
  Size size;
  std::vector<HeavyPartition> heavy;
  Occupancy occupancy;
  std::vector<uint32_t> page_rows;  // of an only partition, for a range of its rows
  /// All of a small output. The worker then keeps none of it.
  std::optional<std::vector<SentPage>> carried;
};

struct TaskReport {
  std::string error;  // as pack_error gives it; empty if the task finished
  Written written;
  uint64_t rows_scanned = 0;
  uint64_t rows_in = 0;
  uint64_t bytes_in = 0;  // of the pages that it was given
  std::vector<RemoteRecord> remote_queries;
  double cpu_seconds = 0;
  double seconds = 0;
  uint64_t spill_bytes = 0;
  std::vector<OperatorProfile> operators;
  std::vector<KeySummary> summaries;
  std::vector<Splitter> sample;
  Fault fault = Fault::permanent;
  std::string lost_worker;
  bool is_draining = false;
  size_t tasks_of_other_queries = 0;  // on its worker now
};

struct Ended {
  AttemptId id;
  TaskReport report;
};

struct Advanced {
  AttemptId id;
  double done = 0;  // from 0 to 1
  /// The cores that its worker has had since it began, while it waited for no pages.
  std::optional<double> cores;
  std::string waits_for;  // a worker whose pages alone are missing, if there is one
  double waited_seconds = 0;
  double cpu_seconds = 0;  // so far, as its even share of the worker's
};

struct Stored {
  AttemptId id;
  std::string error;
};

/// The worker doesn't answer, is leaving, or no longer has the pages. Others may do its work.
class Unreachable : public duckdb::IOException {
 public:
  using IOException::IOException;
};

/// Why a call to a worker has no answer, or why a lease has ended.
struct Failure {
  std::string error;  // packed
  bool is_unreachable = false;
  bool is_refusal = false;  // the worker has said so itself, and has begun nothing

  static Failure of(const std::exception& error);
  [[noreturn]] void raise() const;
};

using LeaseEvent = std::variant<Failure, Advanced, Ended, Stored>;

/// One row of `scoter_tasks()`.
struct AttemptRecord {
  AttemptId id;
  std::string worker;
  TaskReport report;
  double started = 0;  // in seconds after the query did
};

}  // namespace scoter
