#include "execution/lower/lower_key_filter.hpp"

#include <duckdb/execution/expression_executor_state.hpp>
#include <duckdb/planner/filter/constant_filter.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/filter/in_filter.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>

#include "plan/never_fails.hpp"
#include "plan/plain_keys.hpp"
#include "plan/recoding.hpp"

namespace scoter {
namespace {

// A filter that lets nearly all rows of a trial pass rests for many times as long.
constexpr idx_t kTrialRows = 16'384;
constexpr idx_t kRestRows = 16 * kTrialRows;
constexpr double kMostPassing = 0.8;

struct Keys final : duckdb::FunctionData {
  explicit Keys(const BloomFilter& own) : bloom(own) {}
  duckdb::unique_ptr<FunctionData> Copy() const override { return make_uniq<Keys>(bloom); }
  bool Equals(const FunctionData& other) const override {
    return &bloom == &other.Cast<Keys>().bloom;
  }

  const BloomFilter& bloom;
};

struct Trial final : duckdb::FunctionLocalState {
  idx_t tried = 0;
  idx_t passed = 0;
  idx_t rest = 0;
  Vector hashes{LogicalTypeId::UBIGINT};
};

// A NULL may pass like any other key that has no match.
void may_match(DataChunk& arguments, duckdb::ExpressionState& state, Vector& result) {
  auto& trial = duckdb::ExecuteFunctionState::GetFunctionState(state)->Cast<Trial>();
  const idx_t count = arguments.size();
  if (trial.rest > 0) {
    trial.rest -= std::min(trial.rest, count);
    result.Reference(Value::BOOLEAN(true));
    return;
  }
  const BloomFilter& keys =
      state.expr.Cast<duckdb::BoundFunctionExpression>().bind_info->Cast<Keys>().bloom;
  duckdb::VectorOperations::Hash(arguments.data[0], trial.hashes, count);
  duckdb::UnaryExecutor::Execute<duckdb::hash_t, bool>(
      trial.hashes, result, count,
      [&](duckdb::hash_t hash) { return keys.may_hold(static_cast<BloomFilter::Hash>(hash)); });
  if (result.GetVectorType() != duckdb::VectorType::FLAT_VECTOR) return;
  const std::span passes(duckdb::FlatVector::GetData<bool>(result), count);
  trial.passed += static_cast<idx_t>(std::ranges::count(passes, true));
  trial.tried += count;
  if (trial.tried < kTrialRows) return;
  if (static_cast<double>(trial.passed) > kMostPassing * static_cast<double>(trial.tried))
    trial.rest = kRestRows;
  trial.tried = trial.passed = 0;
}

OwnedExpression in_range(OwnedExpression key, const KeySummary& keys) {
  const auto bound = [type = type_of(*key)](int64_t number) {
    return make_uniq<duckdb::BoundConstantExpression>(Value::Numeric(type, number));
  };
  return make_uniq<duckdb::BoundBetweenExpression>(std::move(key), bound(keys.least),
                                                   bound(keys.most), true, true);
}

OwnedExpression test_of(OwnedExpression column, const KeyFilter& filter, const FilterKeys& keys) {
  OwnedExpression key = recode(std::move(column), filter.recoding);
  if (keys.exact) return keys.exact->condition_on(std::move(key));
  if (!keys.bloom) return in_range(std::move(key), keys.summary);
  duckdb::vector<OwnedExpression> arguments;
  arguments.push_back(std::move(key));
  duckdb::ScalarFunction function("scoter_may_match", {type_of(*arguments[0])},
                                  LogicalTypeId::BOOLEAN, may_match);
  function.null_handling = duckdb::FunctionNullHandling::SPECIAL_HANDLING;
  function.init_local_state =
      [](duckdb::ExpressionState&, const duckdb::BoundFunctionExpression&,
         duckdb::FunctionData*) -> duckdb::unique_ptr<duckdb::FunctionLocalState> {
    return make_uniq<Trial>();
  };
  return make_uniq<duckdb::BoundFunctionExpression>(LogicalTypeId::BOOLEAN, std::move(function),
                                                    std::move(arguments),
                                                    make_uniq<Keys>(*keys.bloom));
}

// An optional filter only rules out row groups and files.
void skip_by_statistics(duckdb::LogicalGet& get, const duckdb::ColumnIndex& column,
                        const LogicalType& type, const KeySummary& keys) {
  const auto push = [&](duckdb::unique_ptr<duckdb::TableFilter> filter) {
    get.table_filters.PushFilter(column, make_uniq<duckdb::OptionalFilter>(std::move(filter)));
  };
  push(make_uniq<duckdb::ConstantFilter>(ExpressionType::COMPARE_GREATERTHANOREQUALTO,
                                         Value::Numeric(type, keys.least)));
  push(make_uniq<duckdb::ConstantFilter>(ExpressionType::COMPARE_LESSTHANOREQUALTO,
                                         Value::Numeric(type, keys.most)));
  if (!keys.few || keys.few->size() < 2) return;
  duckdb::vector<Value> values;
  for (const int64_t key : *keys.few) values.push_back(Value::Numeric(type, key));
  push(make_uniq<duckdb::InFilter>(std::move(values)));
}

// The scan that `op` is, or that lies below nothing but filters, with the stored column of a name.
std::pair<duckdb::LogicalGet*, const duckdb::ColumnIndex*> scan_of(LogicalOperator& op,
                                                                   ColumnBinding name) {
  if (op.type == LogicalOperatorType::LOGICAL_FILTER) return scan_of(*op.children[0], name);
  if (op.type != LogicalOperatorType::LOGICAL_GET || !op.children.empty()) return {};
  auto& get = op.Cast<duckdb::LogicalGet>();
  if (!get.function.filter_pushdown || get.function.name != "read_parquet" ||
      may_fail(get.table_filters))
    return {};
  const auto& column = get.GetColumnIds().at(name.column_index);
  if (column.HasChildren() || column.GetPrimaryIndex() >= get.returned_types.size()) return {};
  return {&get, &column};
}

}  // namespace

OwnedOperator lower_key_filter(OwnedOperator input, const KeyFilter& filter,
                               const LogicalType& type, const FilterKeys& keys) {
  if (filter.nulls_match && keys.summary.has_null) return input;
  const ColumnBinding name = input->GetColumnBindings().at(filter.column);
  const auto [get, column] = scan_of(*input, name);
  if (get && filter.recoding.empty() && is_integer_key(type) && keys.summary.rows > 0)
    skip_by_statistics(*get, *column, type, keys.summary);
  if (!keys.bloom && keys.summary.least > keys.summary.most) return input;
  if (get) {
    get->table_filters.PushFilter(
        *column, make_uniq<duckdb::ExpressionFilter>(test_of(reference({type}, 0), filter, keys)));
    return input;
  }
  auto above = make_uniq<duckdb::LogicalFilter>();
  above->expressions.push_back(
      test_of(make_uniq<duckdb::BoundColumnRefExpression>(type, name), filter, keys));
  above->AddChild(std::move(input));
  return above;
}

}  // namespace scoter
