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

// The size of the value that may stand for the state of its one row, or 0. Such a value fits into a
// string_t, and the state doesn't.
idx_t size_of_lone_value(const Wrapped& wrapped) {
  const auto& arguments = wrapped.inner->children;
  if (arguments.size() != 1 || wrapped.state_size <= string_t::INLINE_LENGTH) return 0;
  const auto type = type_of(*arguments[0]).InternalType();
  const idx_t size = duckdb::TypeIsConstantSize(type) ? duckdb::GetTypeIdSize(type) : 0;
  return size == sizeof(uint32_t) || size == sizeof(uint64_t) ? size : 0;
}

// Some rows of a chunk, each with the state that it is added to.
struct Additions {
  Additions(idx_t size_of_each, idx_t most)
      : stride(size_of_each),
        bytes(duckdb::make_unsafe_uniq_array_uninitialized<uint8_t>(stride * most)),
        targets(LogicalTypeId::POINTER, most) {}

  void add(const string_t& blob, data_ptr_t target) {
    copy_bytes(duckdb::char_ptr_cast(at(count)), blob.GetData(), blob.GetSize());
    FlatVector::GetData<data_ptr_t>(targets)[count++] = target;
  }
  data_ptr_t at(idx_t place) const { return bytes.get() + (place * stride); }

  idx_t stride;
  duckdb::unsafe_unique_array<uint8_t> bytes;  // aligned, as those of a BLOB aren't
  Vector targets;
  idx_t count = 0;
};

// NULL stands for no rows.
void read_states(Vector* inputs, AggregateInputData& outer, idx_t /*width*/, Vector& targets,
                 idx_t count) {
  Call call(outer);
  const idx_t lone = size_of_lone_value(call.wrapped);
  duckdb::UnifiedVectorFormat format;
  inputs[0].ToUnifiedFormat(count, format);
  const auto* blobs = duckdb::UnifiedVectorFormat::GetData<string_t>(format);
  targets.Flatten(count);
  Additions states(duckdb::AlignValue(call.wrapped.state_size), count);
  Additions values(lone, count);
  for (idx_t row = 0; row < count; ++row) {
    if (!format.validity.RowIsValid(format.sel->get_index(row))) continue;
    const auto& blob = blobs[format.sel->get_index(row)];
    const bool is_state = blob.GetSize() == call.wrapped.state_size;
    if (!is_state && (lone == 0 || blob.GetSize() != lone))
      throw duckdb::IOException("a state of %s has the wrong size", call.function.name);
    (is_state ? states : values).add(blob, FlatVector::GetData<data_ptr_t>(targets)[row]);
  }
  if (values.count > 0) {
    Vector arguments(type_of(*call.wrapped.inner->children[0]), values.at(0));
    call.function.update(&arguments, call.input, 1, values.targets, values.count);
  }
  Vector sources(LogicalTypeId::POINTER, count);
  for (idx_t i = 0; i < states.count; ++i)
    FlatVector::GetData<data_ptr_t>(sources)[i] = states.at(i);
  call.function.combine(sources, states.targets, call.input, states.count);
}

template <class Word>
void write_lone_values(const duckdb::UnifiedVectorFormat& values, idx_t count, Vector& result) {
  auto* blobs = FlatVector::GetData(result);
  for (idx_t row = 0; row < count; ++row, blobs += sizeof(string_t)) {
    const idx_t place = values.sel->get_index(row);
    if (!values.validity.RowIsValid(place)) FlatVector::SetNull(result, row, true);
    const auto value = uint64_t{duckdb::Load<Word>(values.data + (place * sizeof(Word)))};
    duckdb::Store<uint64_t>(sizeof(Word) | (value << 32U), blobs);
    duckdb::Store<uint64_t>(value >> 32U, blobs + sizeof(uint64_t));
  }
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

bool write_rows_as_states(const BoundAggregateExpression& partial, Vector* arguments, idx_t count,
                          Vector& result) {
  const auto* wrapped = dynamic_cast<const Wrapped*>(partial.bind_info.get());
  const idx_t size = wrapped ? size_of_lone_value(*wrapped) : 0;
  if (size == 0) return false;
  duckdb::UnifiedVectorFormat values;
  arguments[0].ToUnifiedFormat(count, values);
  (size == sizeof(uint32_t) ? write_lone_values<uint32_t>
                            : write_lone_values<uint64_t>)(values, count, result);
  return true;
}

void read_only_states(BoundAggregateExpression& merge, OwnedExpression states) {
  merge.function.arguments = {LogicalTypeId::BLOB};
  merge.filter = nullptr;
  merge.children.clear();
  merge.children.push_back(std::move(states));
}

}  // namespace scoter
