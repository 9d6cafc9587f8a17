#include "plan/plain_keys.hpp"

#include <duckdb/planner/filter/constant_filter.hpp>

namespace scoter {
namespace {

using duckdb::FlatVector;
using duckdb::PhysicalType;

template <class T>
void widen(Vector& keys, std::span<int64_t> numbers) {
  std::copy_n(FlatVector::GetData<T>(keys), numbers.size(), numbers.begin());
}

}  // namespace

bool is_integer_key(const LogicalType& type) {
  using Id = LogicalTypeId;
  constexpr std::array kTypes{
      Id::TINYINT,      Id::SMALLINT,      Id::INTEGER,      Id::BIGINT,      Id::UTINYINT,
      Id::USMALLINT,    Id::UINTEGER,      Id::DECIMAL,      Id::DATE,        Id::TIMESTAMP,
      Id::TIMESTAMP_TZ, Id::TIMESTAMP_SEC, Id::TIMESTAMP_MS, Id::TIMESTAMP_NS};
  return std::ranges::count(kTypes, type.id()) > 0 && type.InternalType() != PhysicalType::INT128;
}

bool is_ordered_key(const LogicalType& type) {
  return is_integer_key(type) ||
         (type.id() == LogicalTypeId::VARCHAR && duckdb::StringType::GetCollation(type).empty());
}

bool is_hashed_key(const LogicalType& type) {
  return is_ordered_key(type) || type.IsIntegral() || type.id() == LogicalTypeId::DECIMAL ||
         type.id() == LogicalTypeId::UUID;
}

void read_integers(Vector& keys, std::span<int64_t> numbers) {
  switch (keys.GetType().InternalType()) {
    case PhysicalType::INT8:
      widen<int8_t>(keys, numbers);
      break;
    case PhysicalType::INT16:
      widen<int16_t>(keys, numbers);
      break;
    case PhysicalType::INT32:
      widen<int32_t>(keys, numbers);
      break;
    case PhysicalType::INT64:
      widen<int64_t>(keys, numbers);
      break;
    case PhysicalType::UINT8:
      widen<uint8_t>(keys, numbers);
      break;
    case PhysicalType::UINT16:
      widen<uint16_t>(keys, numbers);
      break;
    case PhysicalType::UINT32:
      widen<uint32_t>(keys, numbers);
      break;
    default:
      throw duckdb::InvalidInputException("a key of type %s has no ranges",
                                          keys.GetType().ToString());
  }
}

int64_t integer_of(const Value& key) {
  int64_t number = 0;
  Vector one(key);
  read_integers(one, {&number, 1});
  return number;
}

std::optional<IntegerRange> as_range(const duckdb::TableFilter& filter, const LogicalType& type) {
  if (filter.filter_type != duckdb::TableFilterType::CONSTANT_COMPARISON || !is_integer_key(type))
    return std::nullopt;
  const auto& compared = filter.Cast<duckdb::ConstantFilter>();
  if (compared.constant.IsNull() || compared.constant.type() != type) return std::nullopt;
  const int64_t bound = integer_of(compared.constant);
  if (bound == INT64_MIN || bound == INT64_MAX) return std::nullopt;
  switch (compared.comparison_type) {
    case ExpressionType::COMPARE_EQUAL:
      return IntegerRange{bound, bound};
    case ExpressionType::COMPARE_LESSTHAN:
      return IntegerRange{.most = bound - 1};
    case ExpressionType::COMPARE_LESSTHANOREQUALTO:
      return IntegerRange{.most = bound};
    case ExpressionType::COMPARE_GREATERTHAN:
      return IntegerRange{.least = bound + 1};
    case ExpressionType::COMPARE_GREATERTHANOREQUALTO:
      return IntegerRange{.least = bound};
    default:
      return std::nullopt;
  }
}

Ranges::Ranges(const std::vector<Value>& bounds) {
  for (const Value& bound : bounds) {
    if (bound.type().id() == LogicalTypeId::VARCHAR) {
      texts_.push_back(duckdb::StringValue::Get(bound));
    } else {
      numbers_.push_back(integer_of(bound));
    }
  }
}

void Ranges::assign(Vector& keys, size_t partitions, std::span<uint32_t> targets) const {
  const auto& validity = FlatVector::Validity(keys);
  const size_t ranges = numbers_.size() + texts_.size() + 1;
  const auto place = [&](const auto& range_at) {
    for (size_t row = 0; row < targets.size(); ++row)
      targets[row] = validity.RowIsValid(row) ? static_cast<uint32_t>(range_at(row)) : 0;
  };
  if (keys.GetType().id() == LogicalTypeId::VARCHAR) {
    const auto* texts = FlatVector::GetData<duckdb::string_t>(keys);
    place([&](size_t row) {
      const std::string_view key(texts[row].GetData(), texts[row].GetSize());
      return std::ranges::upper_bound(texts_, key, std::less{}) - texts_.begin();
    });
  } else {
    std::vector<int64_t> numbers(targets.size());
    read_integers(keys, numbers);
    place([&](size_t row) { return count_at_most(numbers_, numbers[row]); });
  }
  if (ranges == partitions) return;
  for (uint32_t& target : targets)
    target = static_cast<uint32_t>(partition_of(target, ranges, partitions));
}

}  // namespace scoter
