#include "plan/key_set.hpp"

#include "scoter/expression.hpp"

namespace scoter {
namespace {

constexpr const char* kIsKey = "scoter_is_key";

struct BoundSet final : duckdb::FunctionData {
  explicit BoundSet(const KeySet& own) : keys(own) {}
  duckdb::unique_ptr<FunctionData> Copy() const override { return make_uniq<BoundSet>(keys); }
  bool Equals(const FunctionData& other) const override {
    return &keys == &other.Cast<BoundSet>().keys;
  }

  const KeySet& keys;
};

const KeySet& set_of(const Expression& call) {
  return call.Cast<duckdb::BoundFunctionExpression>().bind_info->Cast<BoundSet>().keys;
}

void is_key(DataChunk& arguments, duckdb::ExpressionState& state, Vector& result) {
  const bool is_constant = arguments.AllConstant();
  Vector keys(arguments.data[0]);
  keys.Flatten(arguments.size());
  std::vector<int64_t> numbers(arguments.size());
  read_integers(keys, numbers);
  auto* passes = duckdb::FlatVector::GetData(result);
  std::fill_n(passes, numbers.size(), 1);
  set_of(state.expr).test(numbers, passes);
  duckdb::FlatVector::SetValidity(result, duckdb::FlatVector::Validity(keys));
  if (is_constant) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
}

}  // namespace

bool KeySet::is_worth_it(IntegerRange range, uint64_t keys) {
  constexpr double kLeastBits = 1 << 22U;
  constexpr double kMostBits = 1 << 27U;
  constexpr double kBitsOfAKey = 1024;
  return keys > 0 &&
         range.size() <= std::clamp(kBitsOfAKey * static_cast<double>(keys), kLeastBits, kMostBits);
}

KeySet::KeySet(IntegerRange range)
    : least_(range.least), beyond_(place_of(range.most) + 1), words_((beyond_ / kBits) + 1) {}

void KeySet::test(std::span<const int64_t> keys, uint8_t* __restrict passes) const {
  for (size_t i = 0; i < keys.size(); ++i) {
    const uint64_t place = std::min(place_of(keys[i]), beyond_);
    passes[i] &= static_cast<uint8_t>(words_[place / kBits] >> (place % kBits));
  }
}

OwnedExpression KeySet::condition_on(OwnedExpression key) const {
  duckdb::ScalarFunction function(kIsKey, {type_of(*key)}, LogicalTypeId::BOOLEAN, is_key);
  duckdb::vector<OwnedExpression> arguments;
  arguments.push_back(std::move(key));
  return make_uniq<duckdb::BoundFunctionExpression>(LogicalTypeId::BOOLEAN, std::move(function),
                                                    std::move(arguments),
                                                    make_uniq<BoundSet>(*this));
}

const KeySet* KeySet::tested_by(const Expression& condition) {
  if (condition.GetExpressionClass() != duckdb::ExpressionClass::BOUND_FUNCTION) return nullptr;
  const auto& call = condition.Cast<duckdb::BoundFunctionExpression>();
  const bool is_one = dynamic_cast<const BoundSet*>(call.bind_info.get()) != nullptr;
  return is_one && as_column(*call.children[0]) ? &set_of(call) : nullptr;
}

}  // namespace scoter
