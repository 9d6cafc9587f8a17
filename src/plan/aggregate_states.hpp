#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Runs an aggregate of one argument outside of any operator, with a state for each of a few rows.
class AggregateStates {
 public:
  AggregateStates(const BoundAggregateExpression& call, idx_t count);
  AggregateStates(const AggregateStates&) = delete;
  AggregateStates& operator=(const AggregateStates&) = delete;
  ~AggregateStates();

  /// Gives each state the value in its row.
  void add(Vector& values);
  void finish(Vector& result);

 private:
  const duckdb::AggregateFunction& function_;
  idx_t count_;
  duckdb::ArenaAllocator arena_{duckdb::Allocator::DefaultAllocator()};
  duckdb::AggregateInputData input_;
  Vector states_;
};

/// The aggregate of these values.
Value aggregate_of(const BoundAggregateExpression& call, std::span<const Value> values);

}  // namespace scoter
