// A partial aggregate whose groups hardly repeat would only hold every row in a table for nothing.
// Once a sample shows that, each row goes to its partition at once, as a state of its own.
#pragma once

#include <list>

#include "execution/exchange/partitioner.hpp"

namespace scoter {

/// The pages that went past the aggregate.
struct Bypassed {
  const Output& output;
  Packing packing;
  std::mutex mutex;
  std::list<Partitioner> of_threads;

  /// Once the task has ended.
  void add_to(TaskOutput& aggregated);
};

/// Does nothing unless `fragment`, which is lowered as `top`, ends in such an aggregate and a
/// shuffle.
void add_bypass(LogicalOperator& top, const Node& fragment, size_t tasks,
                std::shared_ptr<Bypassed> bypassed);

}  // namespace scoter
