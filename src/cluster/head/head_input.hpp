#pragma once

#include "cluster/head/coordinator.hpp"

namespace scoter {

/// What the stages on the head read. Each gives each row once, whichever workers are lost
/// meanwhile.
class HeadInputs {
 public:
  HeadInputs(std::shared_ptr<Coordinator> coordinator, duckdb::DatabaseInstance& head);

  std::shared_ptr<Input> add(const Read& read, const Stage& producer, bool is_for_the_top);

  struct Group;

 private:
  std::shared_ptr<Coordinator> coordinator_;
  duckdb::DatabaseInstance& head_;
  std::shared_ptr<Group> retried_together_;
};

}  // namespace scoter
