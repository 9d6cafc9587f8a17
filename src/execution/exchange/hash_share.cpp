#include "execution/exchange/hash_share.hpp"

#include "plan/recoding.hpp"

namespace scoter {
namespace {

struct BoundShare final : duckdb::FunctionData {
  explicit BoundShare(HashShare own) : share(own) {}

  duckdb::unique_ptr<FunctionData> Copy() const override { return make_uniq<BoundShare>(share); }
  bool Equals(const FunctionData& other) const override {
    return share == other.Cast<BoundShare>().share;
  }

  HashShare share;
};

void is_in_share(DataChunk& keys, duckdb::ExpressionState& state, Vector& result) {
  const auto [task, tasks] =
      state.expr.Cast<duckdb::BoundFunctionExpression>().bind_info->Cast<BoundShare>().share;
  Vector hashes(LogicalTypeId::UBIGINT);
  keys.Hash(hashes);
  duckdb::UnaryExecutor::Execute<duckdb::hash_t, bool>(
      hashes, result, keys.size(),
      [&](duckdb::hash_t hash) { return partition_of(hash, tasks) == task; });
}

}  // namespace

OwnedOperator keep_share(OwnedOperator input, const std::vector<Distribution::Holder>& keys,
                         HashShare share) {
  input->ResolveOperatorTypes();
  const Bindings names = input->GetColumnBindings();
  duckdb::vector<OwnedExpression> arguments;
  Types types;
  for (const auto& [column, recoding] : keys) {
    arguments.push_back(recode(
        make_uniq<duckdb::BoundColumnRefExpression>(input->types.at(column), names.at(column)),
        recoding));
    types.push_back(type_of(*arguments.back()));
  }
  duckdb::ScalarFunction function("scoter_in_share", types, LogicalTypeId::BOOLEAN, is_in_share);
  function.null_handling = duckdb::FunctionNullHandling::SPECIAL_HANDLING;
  auto filter = make_uniq<duckdb::LogicalFilter>(make_uniq<duckdb::BoundFunctionExpression>(
      LogicalTypeId::BOOLEAN, std::move(function), std::move(arguments),
      make_uniq<BoundShare>(share)));
  filter->AddChild(std::move(input));
  return filter;
}

}  // namespace scoter
