// Where the time of a distributed query goes, for EXPLAIN ANALYZE and for the live page.
#pragma once

#include "cluster/head/coordinator.hpp"

namespace scoter {

struct StageAnalysis {
  size_t number = 0;
  std::string place;
  std::vector<Read> reads;
  std::vector<std::string> reasons;        // that rules have given
  std::vector<OperatorProfile> operators;  // added up over the tasks
  uint64_t rows = 0;
  uint64_t bytes = 0;
  uint64_t spill_bytes = 0;
  double seconds = 0;  // from its first start to its last end
  double skew = 1;     // the longest task's time over the mean
  size_t retries = 0;

  /// Its figures, in one line.
  std::string summary() const;
};

struct Analysis {
  std::string query;
  double seconds = 0;
  std::string plan;
  std::vector<StageAnalysis> stages;    // from the head down
  std::vector<AttemptRecord> attempts;  // in order
  std::set<AttemptId> running;          // among those
  size_t slowest = 0;                   // the stage that took longest
  std::string bottleneck;               // if one process did most of the work: why, and what to do

  /// `own` are the operators that the head ran.
  static Analysis of(Coordinator& coordinator, std::vector<OperatorProfile> own);
  /// Adds `plan` and `bottleneck`. Only the running query may: to show an expression is to copy
  /// it, which may use its transaction.
  void explain(Coordinator& coordinator);

  std::string text() const;
  /// One page that loads nothing else and runs no script.
  std::string html() const;
  /// The part of that with the stage graph and the timeline. It needs `kDrawingStyle`.
  std::string drawings() const;
};

extern const std::string_view kDrawingStyle;

/// Text as HTML that shows it.
std::string escaped(const std::string& text);
std::string show_count(uint64_t count);
std::string show_bytes(uint64_t bytes);
std::string show_seconds(double seconds);

}  // namespace scoter
