#include "plan/aggregate_states.hpp"

#include "scoter/expression.hpp"

namespace scoter {

AggregateStates::AggregateStates(const BoundAggregateExpression& call, idx_t count)
    : function_(call.function),
      count_(count),
      input_(call.bind_info.get(), arena_),
      states_(LogicalTypeId::POINTER, count) {
  const idx_t stride = duckdb::AlignValue(function_.state_size(function_));
  auto* bytes = arena_.AllocateAligned(stride * count);
  auto* states = duckdb::FlatVector::GetData<duckdb::data_ptr_t>(states_);
  for (idx_t row = 0; row < count; ++row)
    function_.initialize(function_, states[row] = bytes + (row * stride));
}

AggregateStates::~AggregateStates() {
  if (function_.destructor) function_.destructor(states_, input_, count_);
}

void AggregateStates::add(Vector& values) { function_.update(&values, input_, 1, states_, count_); }

void AggregateStates::finish(Vector& result) {
  function_.finalize(states_, input_, result, count_, 0);
}

Value aggregate_of(const BoundAggregateExpression& call, std::span<const Value> values) {
  AggregateStates state(call, 1);
  for (const Value& value : values) {
    Vector one(value);
    one.Flatten(1);
    state.add(one);
  }
  Vector result(type_of(call), 1);
  state.finish(result);
  return result.GetValue(0);
}

}  // namespace scoter
