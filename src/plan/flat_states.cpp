#include "plan/flat_states.hpp"

#include "base/short_copy.hpp"
#include "scoter/expression.hpp"

namespace scoter {
namespace {

using duckdb::AggregateInputData;
using duckdb::data_ptr_t;
using duckdb::FlatVector;
using duckdb::string_t;

// clang-format off
constexpr std::array kFlatAggregates = std::to_array<std::string_view>({
    "approx_count_distinct", "avg", "bit_and", "bit_or", "bit_xor", "bool_and", "bool_or", "corr",
    "count", "count_if", "count_star", "countif", "covar_pop", "covar_samp", "favg", "fsum",
    "kahan_sum", "kurtosis", "kurtosis_pop", "mean", "product", "regr_avgx", "regr_avgy",
    "regr_count", "regr_intercept", "regr_r2", "regr_slope", "regr_sxx", "regr_sxy", "regr_syy",
    "sem", "skewness", "stddev", "stddev_pop", "stddev_samp", "sum", "sum_no_overflow", "sumkahan",
    "var_pop", "var_samp", "variance"});
// clang-format on

struct Wrapped final : duckdb::FunctionData {
  explicit Wrapped(std::shared_ptr<const BoundAggregateExpression> aggregate)
      : inner(std::move(aggregate)), state_size(inner->function.state_size(inner->function)) {}

  duckdb::unique_ptr<FunctionData> Copy() const override { return make_uniq<Wrapped>(inner); }
  bool Equals(const FunctionData& other) const override {
    return inner->Equals(*other.Cast<Wrapped>().inner);
  }

  std::shared_ptr<const BoundAggregateExpression> inner;
  idx_t state_size;
};

// One call into the wrapped function.
struct Call {
  explicit Call(AggregateInputData& outer)
      : wrapped(outer.bind_data->Cast<Wrapped>()),
        function(wrapped.inner->function),
        input(wrapped.inner->bind_info.get(), outer.allocator, outer.combine_type) {}

  const Wrapped& wrapped;
  const duckdb::AggregateFunction& function;
  AggregateInputData input;
};

void update(Vector* inputs, AggregateInputData& outer, idx_t width, Vector& states, idx_t count) {
  Call call(outer);
  call.function.update(inputs, call.input, width, states, count);
}

void update_one(Vector* inputs, AggregateInputData& outer, idx_t width, data_ptr_t state,
                idx_t count) {
  Call call(outer);
  call.function.simple_update(inputs, call.input, width, state, count);
}

void combine(Vector& sources, Vector& targets, AggregateInputData& outer, idx_t count) {
  Call call(outer);
  call.function.combine(sources, targets, call.input, count);
}

void finalize(Vector& states, AggregateInputData& outer, Vector& result, idx_t count,
              idx_t offset) {
  Call call(outer);
  call.function.finalize(states, call.input, result, count, offset);
}

void write_states(Vector& states, AggregateInputData& outer, Vector& result, idx_t count,
                  idx_t offset) {
  const idx_t size = Call(outer).wrapped.state_size;
  duckdb::UnifiedVectorFormat format;
  states.ToUnifiedFormat(count, format);
  const auto* pointers = duckdb::UnifiedVectorFormat::GetData<data_ptr_t>(format);
  auto* blobs = FlatVector::GetData<string_t>(result);
  string_t all = duckdb::StringVector::EmptyString(result, size * count);
  for (idx_t row = 0; row < count; ++row) {
    char* own = all.GetDataWriteable() + (row * size);
    copy_bytes(own, duckdb::char_ptr_cast(pointers[format.sel->get_index(row)]), size);
    blobs[offset + row] = string_t(own, static_cast<uint32_t>(size));
  }
}

void read_states(Vector* inputs, AggregateInputData& outer, idx_t /*width*/, Vector& targets,
                 idx_t count) {
  Call call(outer);
  const idx_t size = call.wrapped.state_size;
  const idx_t stride = duckdb::AlignValue(size);
  duckdb::UnifiedVectorFormat format;
  inputs[0].ToUnifiedFormat(count, format);
  const auto* blobs = duckdb::UnifiedVectorFormat::GetData<string_t>(format);

  // A BLOB's bytes aren't aligned as a state's must be.
  const auto aligned = duckdb::make_unsafe_uniq_array_uninitialized<uint8_t>(stride * count);
  Vector sources(LogicalTypeId::POINTER, count);
  auto* pointers = FlatVector::GetData<data_ptr_t>(sources);
  for (idx_t row = 0; row < count; ++row) {
    pointers[row] = aligned.get() + (row * stride);
    // NULL stands for no rows.
    if (!format.validity.RowIsValid(format.sel->get_index(row))) {
      call.function.initialize(call.function, pointers[row]);
      continue;
    }
    const auto& blob = blobs[format.sel->get_index(row)];
    if (blob.GetSize() != size) {
      throw duckdb::IOException("a state of %s has the wrong size", call.function.name);
    }
    copy_bytes(duckdb::char_ptr_cast(pointers[row]), blob.GetData(), size);
  }
  targets.Flatten(count);
  call.function.combine(sources, targets, call.input, count);
}

void read_states_into_one(Vector* inputs, AggregateInputData& outer, idx_t width, data_ptr_t state,
                          idx_t count) {
  Vector targets(LogicalTypeId::POINTER, count);
  std::fill_n(FlatVector::GetData<data_ptr_t>(targets), count, state);
  read_states(inputs, outer, width, targets, count);
}

duckdb::unique_ptr<BoundAggregateExpression> wrap(const BoundAggregateExpression& aggregate,
                                                  bool final) {
  auto wrapper = copy_aggregate(aggregate);
  wrapper->bind_info = make_uniq<Wrapped>(
      std::shared_ptr<const BoundAggregateExpression>(copy_aggregate(aggregate).release()));
  auto& function = wrapper->function;
  function.window = nullptr;
  function.combine = combine;
  function.finalize = final ? finalize : write_states;
  if (!final) wrapper->return_type = function.return_type = LogicalTypeId::BLOB;
  return wrapper;
}

}  // namespace

bool has_flat_state(const BoundAggregateExpression& aggregate) {
  // sum(BIGNUM) and bit_and(BIT) share their names with flat aggregates, but hold a pointer.
  return std::ranges::find(kFlatAggregates, aggregate.function.name) != kFlatAggregates.end() &&
         !aggregate.function.destructor &&
         duckdb::TypeIsConstantSize(type_of(aggregate).InternalType());
}

duckdb::unique_ptr<BoundAggregateExpression> export_state(
    const BoundAggregateExpression& aggregate) {
  auto partial = wrap(aggregate, false);
  partial->function.update = update;
  if (partial->function.simple_update) partial->function.simple_update = update_one;
  return partial;
}

duckdb::unique_ptr<BoundAggregateExpression> merge_states(const BoundAggregateExpression& aggregate,
                                                          OwnedExpression states, bool final) {
  auto merge = wrap(aggregate, final);
  merge->function.update = read_states;
  merge->function.simple_update = read_states_into_one;
  read_only_states(*merge, std::move(states));
  return merge;
}

void read_only_states(BoundAggregateExpression& merge, OwnedExpression states) {
  merge.function.arguments = {LogicalTypeId::BLOB};
  merge.filter = nullptr;
  merge.children.clear();
  merge.children.push_back(std::move(states));
}

}  // namespace scoter
