#include "plan/sketches.hpp"

#include <duckdb/function/create_sort_key.hpp>
#include <t_digest.hpp>

#include "base/archive.hpp"
#include "plan/flat_states.hpp"
#include "plan/frequent_values.hpp"
#include "scoter/expression.hpp"

namespace scoter {
namespace {

// For approx_quantile, DuckDB's own code adds values, merges and finishes. This is its state.
struct DigestState {
  static constexpr double kCompression = 100;

  duckdb_tdigest::TDigest* digest;
  idx_t values;

  std::string encoded() const {
    std::vector<std::pair<double, double>> centroids;
    for (const auto& own : digest->processed()) centroids.emplace_back(own.mean(), own.weight());
    for (const auto& own : digest->unprocessed()) centroids.emplace_back(own.mean(), own.weight());
    return encode(centroids);
  }

  void add_encoded(std::string_view bytes, const duckdb::FunctionData*) {
    if (!digest) digest = std::make_unique<duckdb_tdigest::TDigest>(kCompression).release();
    Decoder in(bytes);
    for (size_t left = in.read_count(); left > 0; --left, ++values) {
      const auto mean = in.read<double>();
      digest->add(mean, in.read<double>());
    }
  }

  bool is_empty() const { return values == 0; }
};

struct TopCount final : duckdb::FunctionData {
  explicit TopCount(size_t own) : count(own) {}

  duckdb::unique_ptr<FunctionData> Copy() const override { return make_uniq<TopCount>(count); }
  bool Equals(const FunctionData& other) const override {
    return count == other.Cast<TopCount>().count;
  }

  size_t count;
};

// DuckDB's state of approx_top_k is private to it. This one counts sort keys too.
struct TopState {
  std::unique_ptr<FrequentValues> values;

  FrequentValues& started(const duckdb::FunctionData* bound) {
    if (!values) values = std::make_unique<FrequentValues>(bound->Cast<TopCount>().count);
    return *values;
  }

  std::string encoded() const { return values->encoded(); }
  void add_encoded(std::string_view bytes, const duckdb::FunctionData* bound) {
    started(bound).add_encoded(bytes);
  }
  bool is_empty() const { return !values; }
};

duckdb::OrderModifiers key_order() {
  return {duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST};
}

template <class State, class Visit>
void for_each_state(Vector& states, idx_t count, const Visit& visit) {
  duckdb::UnifiedVectorFormat format;
  states.ToUnifiedFormat(count, format);
  const auto* pointers = duckdb::UnifiedVectorFormat::GetData<State*>(format);
  for (idx_t row = 0; row < count; ++row) visit(*pointers[format.sel->get_index(row)], row);
}

// Leaves out the rows whose bytes are NULL.
template <class State, class Visit>
void for_each_with_bytes(Vector& blobs, Vector& states, idx_t count, const Visit& visit) {
  duckdb::UnifiedVectorFormat format;
  blobs.ToUnifiedFormat(count, format);
  const auto* all = duckdb::UnifiedVectorFormat::GetData<duckdb::string_t>(format);
  for_each_state<State>(states, count, [&](State& state, idx_t row) {
    const idx_t at = format.sel->get_index(row);
    if (format.validity.RowIsValid(at))
      visit(state, std::string_view(all[at].GetData(), all[at].GetSize()));
  });
}

template <class State>
void write_sketches(Vector& states, duckdb::AggregateInputData&, Vector& result, idx_t count,
                    idx_t offset) {
  auto* blobs = duckdb::FlatVector::GetData<duckdb::string_t>(result);
  for_each_state<State>(states, count, [&](const State& state, idx_t row) {
    if (state.is_empty()) {
      duckdb::FlatVector::SetNull(result, offset + row, true);
    } else {
      blobs[offset + row] = duckdb::StringVector::AddStringOrBlob(result, state.encoded());
    }
  });
}

template <class State>
void read_sketches(Vector* inputs, duckdb::AggregateInputData& call, idx_t /*width*/,
                   Vector& states, idx_t count) {
  for_each_with_bytes<State>(inputs[0], states, count, [&](State& state, std::string_view bytes) {
    state.add_encoded(bytes, call.bind_data.get());
  });
}

void count_values(Vector* inputs, duckdb::AggregateInputData& call, idx_t /*width*/, Vector& states,
                  idx_t count) {
  Vector keys(LogicalTypeId::BLOB, count);
  duckdb::CreateSortKeyHelpers::CreateSortKeyWithValidity(inputs[0], keys, key_order(), count);
  for_each_with_bytes<TopState>(keys, states, count, [&](TopState& state, std::string_view key) {
    state.started(call.bind_data.get()).add(key, 1);
  });
}

void combine_counts(Vector& sources, Vector& targets, duckdb::AggregateInputData& call,
                    idx_t count) {
  auto* all = duckdb::FlatVector::GetData<TopState*>(targets);
  for_each_state<TopState>(sources, count, [&](const TopState& source, idx_t row) {
    if (!source.is_empty()) all[row]->add_encoded(source.encoded(), call.bind_data.get());
  });
}

void list_most_frequent(Vector& states, duckdb::AggregateInputData&, Vector& result, idx_t count,
                        idx_t offset) {
  using duckdb::ListVector;
  for_each_state<TopState>(states, count, [&](const TopState& state, idx_t row) {
    if (state.is_empty()) {
      duckdb::FlatVector::SetNull(result, offset + row, true);
      return;
    }
    const auto keys = state.values->most_frequent();
    idx_t next = ListVector::GetListSize(result);
    ListVector::GetData(result)[offset + row] = {next, keys.size()};
    ListVector::Reserve(result, next + keys.size());
    for (const std::string_view key : keys) {
      duckdb::CreateSortKeyHelpers::DecodeSortKey({key.data(), static_cast<uint32_t>(key.size())},
                                                  ListVector::GetEntry(result), next++,
                                                  key_order());
    }
    ListVector::SetListSize(result, next);
  });
}

// Nothing where DuckDB has an error to give.
std::optional<size_t> top_count_of(const BoundAggregateExpression& call) {
  constexpr int64_t kTooMany = 1'000'000;
  if (call.function.name != "approx_top_k" || call.children.size() != 2 ||
      call.children[1]->type != ExpressionType::VALUE_CONSTANT)
    return std::nullopt;
  const Value& wanted = call.children[1]->Cast<duckdb::BoundConstantExpression>().value;
  const int64_t count = wanted.IsNull() ? 0 : wanted.GetValue<int64_t>();
  return count > 0 && count < kTooMany ? std::optional<size_t>(count) : std::nullopt;
}

duckdb::unique_ptr<BoundAggregateExpression> sketching(const BoundAggregateExpression& aggregate,
                                                       bool final) {
  auto call = copy_aggregate(aggregate);
  auto& function = call->function;
  const auto count = top_count_of(aggregate);
  if (count) {
    call->bind_info = make_uniq<TopCount>(*count);
    function.state_size = duckdb::AggregateFunction::StateSize<TopState>;
    function.initialize = [](const duckdb::AggregateFunction&, duckdb::data_ptr_t state) {
      std::construct_at(reinterpret_cast<TopState*>(state));
    };
    function.destructor = [](Vector& states, duckdb::AggregateInputData&, idx_t rows) {
      for_each_state<TopState>(states, rows, [](TopState& own, idx_t) { std::destroy_at(&own); });
    };
    function.update = count_values;
    function.combine = combine_counts;
    function.finalize = list_most_frequent;
  }
  if (final) return call;
  function.finalize = count ? write_sketches<TopState> : write_sketches<DigestState>;
  call->return_type = function.return_type = LogicalTypeId::BLOB;
  return call;
}

}  // namespace

bool has_sketch(const Expression& aggregate) {
  const auto& call = aggregate.Cast<BoundAggregateExpression>();
  const auto& function = call.function;
  return !call.IsDistinct() && !call.order_bys &&
         (top_count_of(call) || (function.name == "approx_quantile" &&
                                 function.state_size(function) == sizeof(DigestState)));
}

duckdb::unique_ptr<BoundAggregateExpression> export_sketch(
    const BoundAggregateExpression& aggregate) {
  return sketching(aggregate, false);
}

duckdb::unique_ptr<BoundAggregateExpression> merge_exported_sketches(
    const BoundAggregateExpression& aggregate, OwnedExpression sketches, bool final) {
  auto merge = sketching(aggregate, final);
  merge->function.update =
      top_count_of(aggregate) ? read_sketches<TopState> : read_sketches<DigestState>;
  merge->function.simple_update = nullptr;
  read_only_states(*merge, std::move(sketches));
  return merge;
}

}  // namespace scoter
