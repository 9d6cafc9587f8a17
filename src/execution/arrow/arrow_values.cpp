#include "execution/arrow/arrow_values.hpp"

#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/common/exception/conversion_exception.hpp>
#include <duckdb/common/type_visitor.hpp>

#include "base/text.hpp"
#include "base/version.hpp"

namespace scoter {
namespace {

using duckdb::Interval;
using duckdb::RecursiveUnifiedVectorFormat;
using duckdb::UnifiedVectorFormat;

constexpr size_t kMostQuotedBytes = 80;

// What can go wrong with the values of one type.
struct Hazard {
  bool (*strikes)(const UnifiedVectorFormat& values, idx_t index);
  const char* reason;
  // Whether `arrow_lossless_conversion` gives it in a form that another DuckDB reads back.
  bool has_lossless_form = true;
};

template <class T, bool (*Test)(T)>
bool test(const UnifiedVectorFormat& values, idx_t index) {
  return Test(UnifiedVectorFormat::GetData<T>(values)[index]);
}

bool always(const UnifiedVectorFormat&, idx_t) { return true; }

template <class T>
bool is_infinite(T value) {
  return value == std::numeric_limits<T>::max() || value == -std::numeric_limits<T>::max();
}

template <int64_t PerDay>
bool ends_the_day(int64_t time) {
  return time == PerDay;
}

bool has_offset(duckdb::dtime_tz_t time) {
  return time.offset() != 0 || time.time().micros == Interval::MICROS_PER_DAY;
}

template <class T>
bool has_39_digits(T number) {
  const duckdb::hugeint_t power = duckdb::Hugeint::POWERS_OF_TEN[38];
  const T least(power.upper, power.lower);
  return number >= least || (number < T(0) && number <= -least);
}

bool is_too_long(duckdb::interval_t interval) {
  int64_t nanoseconds = 0;
  return __builtin_mul_overflow(interval.micros, Interval::NANOS_PER_MICRO, &nanoseconds);
}

std::optional<Hazard> hazard_of(const LogicalType& type, bool is_lossless) {
  const auto hazard = [&]() -> std::optional<Hazard> {
    constexpr const char* kInfinity = "Arrow has no infinite dates";
    constexpr const char* kMidnight = "Arrow's times end before 24:00";
    constexpr const char* kDigits = "Arrow's decimals have 38 digits";
    switch (type.id()) {
      case LogicalTypeId::DATE:
        return Hazard{test<int32_t, is_infinite>, kInfinity};
      case LogicalTypeId::TIMESTAMP_SEC:
      case LogicalTypeId::TIMESTAMP_MS:
      case LogicalTypeId::TIMESTAMP:
      case LogicalTypeId::TIMESTAMP_NS:
      case LogicalTypeId::TIMESTAMP_TZ:
        return Hazard{test<int64_t, is_infinite>, kInfinity};
      case LogicalTypeId::TIME:
        return Hazard{test<int64_t, ends_the_day<Interval::MICROS_PER_DAY>>, kMidnight};
      case LogicalTypeId::TIME_NS:
        return Hazard{test<int64_t, ends_the_day<Interval::NANOS_PER_DAY>>, kMidnight};
      case LogicalTypeId::TIME_TZ:
        return Hazard{test<duckdb::dtime_tz_t, has_offset>,
                      "Arrow's times have no offset, and end before 24:00"};
      case LogicalTypeId::HUGEINT:
        return Hazard{test<duckdb::hugeint_t, has_39_digits>, kDigits};
      case LogicalTypeId::UHUGEINT:
        return Hazard{test<duckdb::uhugeint_t, has_39_digits>, kDigits};
      case LogicalTypeId::BIT:
      case LogicalTypeId::BIGNUM:
        return Hazard{always, "Arrow has no such type"};
      case LogicalTypeId::INTERVAL:
        return Hazard{test<duckdb::interval_t, is_too_long>,
                      "the hours of Arrow's intervals end at 292 years", false};
      default:
        return std::nullopt;
    }
  }();
  return hazard && is_lossless && hazard->has_lossless_form ? std::nullopt : hazard;
}

// Checks the values that rows of one vector hold, at any depth, and none that lie under a NULL.
class Check {
 public:
  Check(const RecursiveUnifiedVectorFormat& format, bool is_lossless)
      : values_(format.unified),
        type_(format.logical_type),
        hazard_(hazard_of(type_, is_lossless)) {
    for (const auto& child : format.children) {
      if (is_needed(child.logical_type, is_lossless)) children_.emplace_back(child, is_lossless);
    }
  }

  static bool is_needed(const LogicalType& type, bool is_lossless) {
    return duckdb::TypeVisitor::Contains(
        type, [&](const LogicalType& part) { return hazard_of(part, is_lossless).has_value(); });
  }

  // Null if there is none.
  const Hazard* first_in(idx_t row) const {
    const idx_t index = values_.sel->get_index(row);
    if (!values_.validity.RowIsValid(index)) return nullptr;
    if (hazard_) return hazard_->strikes(values_, index) ? &*hazard_ : nullptr;
    const auto [first, count] = parts_of(index);
    for (const Check& child : children_) {
      for (idx_t part = first; part < first + count; ++part) {
        if (const Hazard* found = child.first_in(part)) return found;
      }
    }
    return nullptr;
  }

 private:
  duckdb::list_entry_t parts_of(idx_t index) const {
    if (type_.InternalType() == duckdb::PhysicalType::LIST)
      return UnifiedVectorFormat::GetData<duckdb::list_entry_t>(values_)[index];
    const idx_t size = type_.id() == LogicalTypeId::ARRAY ? duckdb::ArrayType::GetSize(type_) : 1;
    return {index * size, size};
  }

  const UnifiedVectorFormat& values_;
  const LogicalType& type_;
  std::optional<Hazard> hazard_;
  std::vector<Check> children_;
};

// With `arrow_lossless_conversion`, DuckDB 1.5.1 announces a byte for each nested boolean, and
// gives a bit.
void unpack_booleans(ArrowSchema& parent) {
  for (ArrowSchema* child : std::span(parent.children, static_cast<size_t>(parent.n_children))) {
    if (child->metadata && std::string_view(child->format) == "c") {
      child->format = "b";
      child->metadata = nullptr;
    }
    unpack_booleans(*child);
  }
}

}  // namespace

void describe_for_arrow(const Types& types, const duckdb::vector<std::string>& names,
                        duckdb::ClientProperties properties, ArrowSchema& schema) {
  duckdb::ArrowConverter::ToArrowSchema(&schema, types, names, properties);
  if (!is_duckdb_1_5_1()) return;
  for (ArrowSchema* column : std::span(schema.children, types.size())) unpack_booleans(*column);
}

void require_arrow_keeps(DataChunk& chunk, const duckdb::vector<std::string>& names,
                         const duckdb::ClientProperties& properties) {
  for (idx_t column = 0; column < chunk.ColumnCount(); ++column) {
    Vector& values = chunk.data[column];
    if (!Check::is_needed(values.GetType(), properties.arrow_lossless_conversion)) continue;
    values.Flatten(chunk.size());
    RecursiveUnifiedVectorFormat format;
    Vector::RecursiveToUnifiedFormat(values, chunk.size(), format);
    const Check check(format, properties.arrow_lossless_conversion);
    for (idx_t row = 0; row < chunk.size(); ++row) {
      const Hazard* hazard = check.first_in(row);
      if (!hazard) continue;
      throw duckdb::ConversionException(
          "The value %s in the column \"%s\" would change on its way to Arrow: %s. Cast the column "
          "to VARCHAR%s",
          cut_to(values.GetValue(row).ToString(), kMostQuotedBytes), names[column], hazard->reason,
          hazard->has_lossless_form
              ? ", or SET arrow_lossless_conversion = true if the reader is a DuckDB"
              : "");
    }
  }
}

}  // namespace scoter
