#pragma once

#include "plan/stages.hpp"
#include "scoter/rules.hpp"

namespace scoter {

/// Appends the stages of placed plans to `stages`.
class Cutter {
 public:
  Cutter(const Snapshot& snapshot, Stages& stages) : snapshot_(snapshot), stages_(stages) {}

  /// The part of `node` that belongs to `stage`, which gets its reads.
  Plan detach(const Plan& node, Stage& stage);
  void add_step(size_t recursion);

 private:
  size_t add_stage(const Plan& top, size_t tasks, Output output, bool is_pinned);
  size_t shared_stage(const Plan& node);
  Plan with_stage(const Plan& node);
  Plan as_read_by(const Plan& node, const Stage& reader);
  size_t producer_of(const Node& node, const Stage& reader);

  size_t add_recursion(const Node& node);
  size_t add_rows(const Plan& rows, const Loop& loop, std::span<const Read> earlier);
  size_t add_fragment(Plan fragment);

  const Snapshot& snapshot_;
  Stages& stages_;
  std::map<Plan, size_t> shared_;
};

}  // namespace scoter
