// PostgreSQL's binary forms of values.
#include <bit>
#include <duckdb/common/types/hugeint.hpp>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/driver/text_values.hpp"
#include "sources/databases/postgres/postgres.hpp"

namespace scoter {
namespace {

using duckdb::FlatVector;
using Id = LogicalTypeId;

std::string_view take_bytes(std::string_view& bytes, size_t count) {
  if (count > bytes.size()) throw duckdb::IOException("the server sent a row that is cut short");
  const auto taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

template <class T>
T take(std::string_view& bytes) {
  std::make_unsigned_t<T> bits = 0;
  std::memcpy(&bits, take_bytes(bytes, sizeof bits).data(), sizeof bits);
  if constexpr (sizeof bits == 2) bits = __builtin_bswap16(bits);
  if constexpr (sizeof bits == 4) bits = __builtin_bswap32(bits);
  if constexpr (sizeof bits == 8) bits = __builtin_bswap64(bits);
  return static_cast<T>(bits);
}

template <class T>
void store(Vector& vector, idx_t row, T value) {
  FlatVector::GetData<T>(vector)[row] = value;
}

// Digits of base 10,000, as an integer of `scale` decimal places.
template <class Wide>
Wide take_numeric(const Sql& column, std::string_view bytes, int scale) {
  constexpr uint16_t kNegative = 0x4000;
  constexpr std::array kPowers{1, 10, 100, 1000, 10'000};
  const auto digits = take<int16_t>(bytes);
  const auto weight = take<int16_t>(bytes);
  const auto sign = take<uint16_t>(bytes);
  take<int16_t>(bytes);  // how many places to print
  if (sign != 0 && sign != kNegative) refuse_value(column, "NaN or an infinity");
  Wide value = 0;
  bool fits = true;
  for (int i = 0, places = (4 * (weight + 1)) + scale; i < digits || (places > 0 && digits > 0);
       ++i, places -= 4) {
    const int digit = i < digits ? take<int16_t>(bytes) : 0;
    const auto used = static_cast<size_t>(std::clamp(places, 0, 4));
    const int dropped = kPowers[4 - used];
    fits &= !__builtin_mul_overflow(value, kPowers[used], &value) &&
            (used == 4 || digit % dropped == 0) &&
            !__builtin_add_overflow(value, used == 4 ? digit : digit / dropped, &value);
  }
  if (!fits) refuse_value(column, "a number with too many digits");
  return sign == kNegative ? -value : value;
}

void store_numeric(const Sql& column, std::string_view bytes, Vector& vector, idx_t row) {
  const LogicalType& type = vector.GetType();
  const bool is_decimal = type.id() == Id::DECIMAL;
  const size_t width = is_decimal ? duckdb::DecimalType::GetWidth(type) : 0;
  const auto check = [&](const duckdb::hugeint_t& value) {
    const auto& bound = duckdb::Hugeint::POWERS_OF_TEN[width];
    if (is_decimal && (value >= bound || value <= -bound))
      refuse_value(column, "a number with too many digits");
  };
  if (type.InternalType() == duckdb::PhysicalType::INT128) {
    const auto wide = take_numeric<__int128_t>(column, bytes, scale_of(type));
    const duckdb::hugeint_t value(static_cast<int64_t>(wide >> 64), static_cast<uint64_t>(wide));
    check(value);
    store(vector, row, value);
    return;
  }
  const auto value = take_numeric<int64_t>(column, bytes, scale_of(type));
  if (std::cmp_greater_equal(std::abs(value), duckdb::Hugeint::POWERS_OF_TEN[width].lower))
    check(value);
  if (type.InternalType() == duckdb::PhysicalType::INT64) store(vector, row, value);
  if (type.InternalType() == duckdb::PhysicalType::INT32)
    store(vector, row, static_cast<int32_t>(value));
  if (type.InternalType() == duckdb::PhysicalType::INT16)
    store(vector, row, static_cast<int16_t>(value));
}

// The ends of the range are the infinities.
template <class T>
T since_1970(const Sql& column, T value, T epoch) {
  constexpr T kInfinity = std::numeric_limits<T>::max();
  if (value == kInfinity || value == -kInfinity - 1) return value > 0 ? kInfinity : -kInfinity;
  if (value >= kInfinity - epoch) refuse_value(column, "a time too far in the future");
  return value + epoch;
}

void take_field(const Sql& column, std::string_view& bytes, Vector& vector, idx_t row);

void store_lists(const Sql& column, std::string_view& bytes, std::span<const idx_t> lengths,
                 Vector& vector, idx_t row) {
  const idx_t first = duckdb::ListVector::GetListSize(vector);
  duckdb::ListVector::Reserve(vector, first + lengths[0]);
  duckdb::ListVector::SetListSize(vector, first + lengths[0]);
  Vector& inner = duckdb::ListVector::GetEntry(vector);
  for (idx_t i = first; i < first + lengths[0]; ++i) {
    if (lengths.size() == 1) {
      take_field(column, bytes, inner, i);
    } else {
      store_lists(column, bytes, lengths.subspan(1), inner, i);
    }
  }
  store(vector, row, duckdb::list_entry_t(first, lengths[0]));
}

void store_array(const Sql& column, std::string_view bytes, Vector& vector, idx_t row) {
  constexpr uint32_t kMostDimensions = 6;
  const auto dimensions = take<uint32_t>(bytes);
  take<int64_t>(bytes);  // whether it has NULLs, and its type
  uint32_t depth = 0;
  for (const auto* type = &vector.GetType(); type->id() == Id::LIST; ++depth)
    type = &duckdb::ListType::GetChildType(*type);
  if (dimensions > 0 && (dimensions != depth || dimensions > kMostDimensions)) {
    std::string deeper = vector.GetType().ToString();
    for (auto i = depth; i < std::min(dimensions, kMostDimensions); ++i) deeper += "[]";
    refuse_value(column, std::format("an array of {} dimensions", dimensions),
                 dimensions > depth ? deeper : "VARCHAR");
  }
  std::array<idx_t, kMostDimensions> lengths{};
  for (idx_t& length : std::span(lengths).first(dimensions)) {
    length = take<uint32_t>(bytes);
    if (take<int32_t>(bytes) != 1) refuse_value(column, "an array whose first index isn't 1");
    if (length > bytes.size())
      throw duckdb::IOException("the server sent an array that is cut short");
  }
  store_lists(column, bytes, std::span(lengths).first(std::max(dimensions, 1U)), vector, row);
}

void store_label(const Sql& column, std::string_view label, Vector& vector, idx_t row) {
  const int64_t place = duckdb::EnumType::GetPos(
      vector.GetType(), duckdb::string_t(label.data(), static_cast<uint32_t>(label.size())));
  if (place < 0) refuse_value(column, quoted(std::string(label), '\''));
  const auto width = vector.GetType().InternalType();
  if (width == duckdb::PhysicalType::UINT8) store(vector, row, static_cast<uint8_t>(place));
  if (width == duckdb::PhysicalType::UINT16) store(vector, row, static_cast<uint16_t>(place));
  if (width == duckdb::PhysicalType::UINT32) store(vector, row, static_cast<uint32_t>(place));
}

void take_field(const Sql& column, std::string_view& bytes, Vector& vector, idx_t row) {
  const auto size = take<int32_t>(bytes);
  if (size < 0) {
    FlatVector::SetNull(vector, row, true);
    return;
  }
  std::string_view field = take_bytes(bytes, static_cast<size_t>(size));
  switch (vector.GetType().id()) {
    case Id::BOOLEAN:
      store(vector, row, take<uint8_t>(field) != 0);
      break;
    case Id::TINYINT:
      store(vector, row, static_cast<int8_t>(take<int16_t>(field)));
      break;
    case Id::SMALLINT:
      store(vector, row, take<int16_t>(field));
      break;
    case Id::INTEGER:
      store(vector, row, take<int32_t>(field));
      break;
    case Id::BIGINT:
    case Id::TIME:
      store(vector, row, take<int64_t>(field));
      break;
    case Id::FLOAT:
      store(vector, row, std::bit_cast<float>(take<int32_t>(field)));
      break;
    case Id::DOUBLE:
      store(vector, row, std::bit_cast<double>(take<int64_t>(field)));
      break;
    case Id::HUGEINT:
    case Id::DECIMAL:
      store_numeric(column, field, vector, row);
      break;
    case Id::DATE:
      store(vector, row, since_1970(column, take<int32_t>(field), kEpochDays));
      break;
    case Id::TIMESTAMP:
    case Id::TIMESTAMP_TZ:
      store(vector, row, since_1970(column, take<int64_t>(field), kEpochMicros));
      break;
    case Id::INTERVAL: {
      const auto micros = take<int64_t>(field);
      const auto days = take<int32_t>(field);
      const auto months = take<int32_t>(field);
      if (micros == INT64_MAX || micros == INT64_MIN) refuse_value(column, "an infinite interval");
      store(vector, row, duckdb::interval_t{months, days, micros});
      break;
    }
    case Id::UUID: {
      const auto upper =
          static_cast<int64_t>(take<uint64_t>(field) ^ (uint64_t{1} << 63U));  // so that it sorts
      store(vector, row, duckdb::hugeint_t(upper, take<uint64_t>(field)));
      break;
    }
    case Id::TIME_TZ: {
      const duckdb::dtime_t time(take<int64_t>(field));
      store(vector, row, duckdb::dtime_tz_t(time, -take<int32_t>(field)));  // it counts westward
      break;
    }
    case Id::ENUM:
      store_label(column, field, vector, row);
      break;
    case Id::LIST:
      store_array(column, field, vector, row);
      break;
    default:
      store_text(column, vector, row, field);
  }
}

}  // namespace

void decode_postgres_row(std::string_view bytes, const std::vector<Sql>& columns, DataChunk& chunk,
                         idx_t row) {
  if (take<uint16_t>(bytes) != columns.size())
    throw duckdb::IOException("the server sent a row with other columns");
  for (size_t i = 0; i < columns.size(); ++i) take_field(columns[i], bytes, chunk.data[i], row);
}

}  // namespace scoter
