// Where pages lie, and how they are asked for.
#pragma once

#include "base/bytes.hpp"
#include "plan/features.hpp"
#include "plan/stages.hpp"

namespace scoter {

struct AttemptId {
  size_t stage = 0;
  size_t task = 0;
  size_t attempt = 0;

  auto operator<=>(const AttemptId&) const = default;
};

/// A page on its way.
struct SentPage {
  uint32_t task = 0;
  uint32_t partition = 0;
  uint32_t rows = 0;
  Bytes bytes;
};

/// Tells roughly which partitions of an output have pages, in a size that doesn't grow with them.
/// Sorted files that are shuffled into ranges leave most of them empty.
struct Occupancy {
  uint64_t bits = 0;  // each for the partitions with one remainder

  void add(size_t partition) { bits |= uint64_t{1} << (partition % 64); }
  static Occupancy of(IndexRange partitions) {
    Occupancy own;
    for (size_t i = 0; i < std::min<size_t>(partitions.size(), 64); ++i)
      own.add(partitions.first + i);
    return own;
  }
  bool meets(Occupancy other) const { return (bits & other.bits) != 0; }
};

/// Where finished tasks of one stage left their pages. It leaves out those that wrote none.
struct Directory {
  struct Writer {
    uint32_t task = 0;
    uint32_t attempt = 0;
    uint32_t holder = 0;
    Occupancy occupancy{UINT64_MAX};
  };

  size_t stage = 0;
  std::vector<std::string> holders;  // the names of workers
  // Both in the order of the tasks.
  std::vector<Writer> writers;
  std::vector<SentPage> carried;  // the pages that came with their task's report
  /// Those of tasks under a limit, which count only if a reader gets this far.
  std::map<size_t, std::string> errors;
};

/// Neighbouring pages of one attempt.
struct PageRun {
  AttemptId writer;
  IndexRange partitions;
  IndexRange pages{0, SIZE_MAX};  // among those of the partitions
};

/// A worker keeps nothing for a reader. It gives the first pages of the runs, at least one, and the
/// reader asks for the rest once it has room.
struct PageRequest {
  std::string query;
  std::vector<PageRun> runs;
  uint64_t most_bytes = 0;
  Compression compression = Compression::never;
};

struct PageReply {
  std::vector<SentPage> pages;
  size_t whole_runs = 0;
  size_t pages_of_the_next = 0;
};

}  // namespace scoter
