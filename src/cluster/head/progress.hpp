#pragma once

#include "cluster/head/adaptive_execution.hpp"

namespace scoter {

/// How far a query has come, as a share of its time. It guesses the seconds that are left from what
/// each stage reads and writes, and puts true sizes and times in place of guesses as they come in.
/// A new guess changes only the pace of what is left, so it neither jumps nor goes back.
class Progress {
 public:
  /// From 0 to nearly 1. `read` is the share of its input that the head has taken.
  double at(double now, const Stages& stages, const Schedule& schedule, AdaptiveExecution& sizes,
            double read);

 private:
  // At the last call.
  double spent_ = 0;
  double read_ = 0;
  double shown_ = 0;
};

}  // namespace scoter
