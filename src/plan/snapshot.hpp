#pragma once

#include "plan/duckdb.hpp"

namespace scoter {

/// What a task takes over from the connection that asked, so that it computes the same values.
struct Environment {
  struct Setting {
    std::string name;
    Value value;
  };

  std::vector<Setting> settings;
  int64_t start_micros = 0;  // what now() gives
};

/// Everything besides data that a query depends on. It is taken once, before planning.
struct Snapshot {
  size_t worker_count = 0;
  uint64_t min_task_bytes = 0;
  size_t stage_tasks = 0;
  uint64_t broadcast_bytes = 0;
  size_t reduce_fan_in = 0;
  std::set<std::string> disabled_rules;
  Environment environment;
  /// For rules that bind functions. Valid only while the query is being planned.
  ClientContext* context = nullptr;

  /// The tasks of a stage that reads from an exchange.
  size_t default_tasks() const { return stage_tasks > 0 ? stage_tasks : worker_count; }

  /// Whether an input of this size fills two tasks.
  bool is_worth_splitting(uint64_t bytes) const { return bytes / 2 >= min_task_bytes; }
};

}  // namespace scoter
