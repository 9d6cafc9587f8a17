// Values in the two forms that PostgreSQL's COPY takes.
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <bit>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/postgres/postgres.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;

// Writes numbers with their highest byte first, into room that is already there.
class Cursor {
 public:
  explicit Cursor(char* start) : at_(start) {}

  char* position() const { return at_; }

  template <std::integral T>
  void put(T value) {
    auto bits = static_cast<std::make_unsigned_t<T>>(value);
    if constexpr (sizeof bits == 2) bits = __builtin_bswap16(bits);
    if constexpr (sizeof bits == 4) bits = __builtin_bswap32(bits);
    if constexpr (sizeof bits == 8) bits = __builtin_bswap64(bits);
    std::memcpy(at_, &bits, sizeof bits);
    at_ += sizeof bits;
  }

  template <std::integral... T>
  void field(T... parts) {
    put(static_cast<int32_t>((sizeof parts + ...)));
    (put(parts), ...);
  }

  void bytes(const duckdb::string_t& text) {
    put(static_cast<uint32_t>(text.GetSize()));
    at_ = std::copy_n(text.GetData(), text.GetSize(), at_);
  }

  // Digits of base 10,000, without the zeros at the end: a plain numeric would show them.
  template <class Unsigned>
  void numeric(Unsigned rest, bool is_negative, int scale) {
    constexpr std::array<uint16_t, 5> kPowers{1, 10, 100, 1000, 10'000};
    constexpr uint16_t kNegative = 0x4000;
    for (; scale > 0 && rest % 10 == 0; --scale) rest /= 10;
    std::array<uint16_t, 12> digits{};  // the lowest first
    size_t count = 0;
    if (const auto odd = static_cast<size_t>(scale % 4); odd > 0) {
      digits[count++] = static_cast<uint16_t>(rest % kPowers[odd] * kPowers[4 - odd]);
      rest /= kPowers[odd];
    }
    for (; rest > 0; rest /= kPowers[4]) digits[count++] = static_cast<uint16_t>(rest % kPowers[4]);
    put(static_cast<int32_t>(8 + (2 * count)));
    put(static_cast<int16_t>(count));
    put(static_cast<int16_t>(static_cast<int>(count) - 1 - ((scale + 3) / 4)));
    put(is_negative ? kNegative : uint16_t{0});
    put(static_cast<int16_t>(scale));
    while (count > 0) put(digits[--count]);
  }

 private:
  char* at_;
};

// The ends of the range are the infinities. The server refuses what lies next to them.
template <class T>
T since_2000(T value, T epoch) {
  constexpr T kInfinity = std::numeric_limits<T>::max();
  if (value == kInfinity || value == -kInfinity) return value > 0 ? kInfinity : -kInfinity - 1;
  return std::max<T>(value, epoch - kInfinity) - epoch;
}

struct Encoded {
  Id id;
  duckdb::PhysicalType width;
  int scale;
  duckdb::UnifiedVectorFormat values;

  template <class T>
  const T& at(idx_t row) const {
    return reinterpret_cast<const T*>(values.data)[row];
  }
};

void put_decimal(Cursor& out, const Encoded& column, idx_t row) {
  using enum duckdb::PhysicalType;
  if (column.width == INT128) {
    const auto& halves = column.at<duckdb::hugeint_t>(row);
    const auto bits = (static_cast<__uint128_t>(halves.upper) << 64U) | halves.lower;
    out.numeric(halves.upper < 0 ? -bits : bits, halves.upper < 0, column.scale);
    return;
  }
  int64_t value = 0;
  if (column.width == INT64) value = column.at<int64_t>(row);
  if (column.width == INT32) value = column.at<int32_t>(row);
  if (column.width == INT16) value = column.at<int16_t>(row);
  out.numeric(static_cast<uint64_t>(std::abs(value)), value < 0, column.scale);
}

void put_value(Cursor& out, const Encoded& column, idx_t row) {
  switch (column.id) {
    case Id::BOOLEAN:
      out.field(column.at<uint8_t>(row));
      break;
    case Id::SMALLINT:
      out.field(column.at<int16_t>(row));
      break;
    case Id::INTEGER:
      out.field(column.at<int32_t>(row));
      break;
    case Id::BIGINT:
    case Id::TIME:
      out.field(column.at<int64_t>(row));
      break;
    case Id::FLOAT:
      out.field(std::bit_cast<int32_t>(column.at<float>(row)));
      break;
    case Id::DOUBLE:
      out.field(std::bit_cast<int64_t>(column.at<double>(row)));
      break;
    case Id::DECIMAL:
      put_decimal(out, column, row);
      break;
    case Id::DATE:
      out.field(since_2000(column.at<int32_t>(row), kEpochDays));
      break;
    case Id::TIMESTAMP:
    case Id::TIMESTAMP_TZ:
      out.field(since_2000(column.at<int64_t>(row), kEpochMicros));
      break;
    case Id::INTERVAL: {
      const auto& span = column.at<duckdb::interval_t>(row);
      out.field(span.micros, span.days, span.months);
      break;
    }
    case Id::UUID: {
      const auto& halves = column.at<duckdb::hugeint_t>(row);
      out.field(static_cast<uint64_t>(halves.upper) ^ (uint64_t{1} << 63U), halves.lower);
      break;
    }
    case Id::TIME_TZ: {
      const auto& time = column.at<duckdb::dtime_tz_t>(row);
      out.field(time.time().micros, -time.offset());
      break;
    }
    default:
      out.bytes(column.at<duckdb::string_t>(row));
  }
}

// From DuckDB's text of a value, or from the bytes of a BLOB.
std::string input_for(const LogicalType& type, std::string text) {
  if (type.id() == Id::BLOB) return "\\x" + absl::BytesToHexString(text);
  if (scale_of(type) > 0) text.erase(text.find_last_not_of('0') + 1);
  if (scale_of(type) > 0 && text.ends_with('.')) text.back() = text == "." ? '0' : ' ';
  return type.IsTemporal() ? duckdb::StringUtil::Replace(std::move(text), "(BC)", "BC") : text;
}

std::string array_input(const std::string& column, const Value& list) {
  const auto element = [&](const Value& value) -> std::string {
    const bool is_list = value.type().id() == Id::LIST;
    if (is_list && (value.IsNull() || duckdb::ListValue::GetChildren(value).empty()))
      refuse_to_store(column, "PostgreSQL has no array with an empty or NULL one inside");
    if (value.IsNull()) return "NULL";
    if (is_list) return array_input(column, value);
    const std::string text =
        input_for(value.type(), value.type().id() == Id::BLOB ? duckdb::StringValue::Get(value)
                                                              : value.ToString());
    return '"' + absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}) + '"';
  };
  return "{" + join(duckdb::ListValue::GetChildren(list), ",", element) + "}";
}

void add_field(std::string& line, const std::string& column, std::string_view text) {
  if (text.find('\0') != std::string_view::npos)
    refuse_to_store(column, "PostgreSQL's text has no zero bytes");
  if (text.find_first_of("\\\t\n\r") == std::string_view::npos) {
    line += text;
  } else {
    line +=
        absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\t", "\\t"}, {"\n", "\\n"}, {"\r", "\\r"}});
  }
}

}  // namespace

void encode_postgres_rows(DataChunk& chunk, std::string& bytes) {
  constexpr size_t kMostFieldBytes = 36;  // of a numeric, with its length
  std::vector<Encoded> columns;
  size_t room = chunk.size() * (2 + (kMostFieldBytes * chunk.ColumnCount()));
  for (Vector& vector : chunk.data) {
    const LogicalType& type = vector.GetType();
    Encoded& column = columns.emplace_back(type.id(), type.InternalType(), scale_of(type));
    vector.ToUnifiedFormat(chunk.size(), column.values);
    for (idx_t row = 0; column.width == duckdb::PhysicalType::VARCHAR && row < chunk.size();
         ++row) {
      const idx_t at = column.values.sel->get_index(row);
      if (column.values.validity.RowIsValid(at)) room += column.at<duckdb::string_t>(at).GetSize();
    }
  }
  const size_t start = bytes.size();
  bytes.resize(start + room);
  Cursor out(bytes.data() + start);
  for (idx_t row = 0; row < chunk.size(); ++row) {
    out.put(static_cast<int16_t>(columns.size()));
    for (const Encoded& column : columns) {
      const idx_t at = column.values.sel->get_index(row);
      column.values.validity.RowIsValid(at) ? put_value(out, column, at) : out.put(int32_t{-1});
    }
  }
  bytes.resize(static_cast<size_t>(out.position() - bytes.data()));
}

void spell_postgres_rows(DataChunk& chunk, const SourceColumns& columns, std::string& text) {
  std::vector<Vector> texts;
  texts.reserve(columns.size());
  for (Vector& vector : chunk.data) {
    const bool stays = vector.GetType().id() == Id::BLOB || vector.GetType().id() == Id::LIST;
    Vector& own = texts.emplace_back(stays ? vector.GetType() : Id::VARCHAR);
    duckdb::VectorOperations::DefaultCast(vector, own, chunk.size());
    own.Flatten(chunk.size());
  }
  for (idx_t row = 0; row < chunk.size(); ++row) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const LogicalType& type = chunk.data[i].GetType();
      const std::string& name = columns[i].name;
      if (duckdb::FlatVector::IsNull(texts[i], row)) {
        text += "\\N";
      } else if (type.id() == Id::LIST) {
        add_field(text, name, array_input(name, texts[i].GetValue(row)));
      } else {
        const auto& value = duckdb::FlatVector::GetData<duckdb::string_t>(texts[i])[row];
        add_field(text, name, input_for(type, value.GetString()));
      }
      text += i + 1 < columns.size() ? '\t' : '\n';
    }
  }
}

}  // namespace scoter
