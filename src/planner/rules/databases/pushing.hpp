#pragma once

#include "scoter/table.hpp"

namespace scoter {

/// An annotation that keeps a node out of its source.
struct DearInSource {};

/// Asks tables which subtrees they would take over, and remembers each answer.
class Pushing {
 public:
  /// It has an obstacle only if all of the node's inputs are in one source.
  const Pushed& of(const Plan& node);

 private:
  std::map<Plan, Pushed> answers_;
};

bool reads_a_source(const Plan& plan);

}  // namespace scoter
