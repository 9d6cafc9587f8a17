#include "sources/databases/driver/spelling.hpp"

namespace scoter {

LogicalType decimal(int width, int scale) {
  return LogicalType::DECIMAL(static_cast<uint8_t>(width), static_cast<uint8_t>(scale));
}

LogicalType enum_of(const std::vector<std::string>& labels) {
  Vector values(LogicalTypeId::VARCHAR, labels.size());
  for (size_t i = 0; i < labels.size(); ++i) values.SetValue(i, labels[i]);
  return LogicalType::ENUM(values, labels.size());
}

const LogicalType& leaf_of(const LogicalType& type) {
  const LogicalType* leaf = &type;
  while (leaf->id() == LogicalTypeId::LIST) leaf = &duckdb::ListType::GetChildType(*leaf);
  return *leaf;
}

std::string pairs_of(const Credentials& options, std::initializer_list<const char*> keys) {
  std::vector<std::string> pairs;
  for (const char* key : keys) {
    if (options.contains(key)) pairs.push_back(std::format("{}={}", key, options.at(key)));
  }
  return join(pairs, " ");
}

std::string plain_lookup(const std::string& column, const std::string& comparison,
                         const std::vector<Sql>& values) {
  if (values.size() == 1) return std::format("({} {} {})", column, comparison, values[0].text);
  return std::format("({} IN ({}))", column,
                     join(values, ", ", [](const Sql& value) { return value.text; }));
}

std::pair<std::string, std::string> aggregate_parts(const std::string& operation) {
  return {operation.substr(0, operation.find(' ')),
          operation.ends_with(" distinct") ? "DISTINCT " : ""};
}

bool is_comparison(const std::string& operation) {
  constexpr std::array kOperators{"=", "<>", "<", "<=", ">", ">="};
  return std::ranges::count(kOperators, operation) > 0;
}

bool is_ordering(const std::string& operation) {
  return (is_comparison(operation) && operation != "=" && operation != "<>") ||
         operation.starts_with("ASC") || operation.starts_with("DESC") || operation == "min" ||
         operation == "max";
}

bool is_arithmetic(const std::string& operation) {
  return operation == "+" || operation == "-" || operation == "*";
}

bool is_plain_integer(const LogicalType& type) {
  return type.IsIntegral() && type.IsSigned() && type.id() != LogicalTypeId::HUGEINT;
}

int whole_digits(const LogicalType& type) {
  if (type.id() == LogicalTypeId::DECIMAL)
    return duckdb::DecimalType::GetWidth(type) - scale_of(type);
  return static_cast<int>(Value::MaximumValue(type).ToString().size());
}

int scale_of(const LogicalType& type) {
  return type.id() == LogicalTypeId::DECIMAL ? duckdb::DecimalType::GetScale(type) : 0;
}

bool is_exact_cast(const LogicalType& from, const LogicalType& to) {
  const auto is_exact = [](const LogicalType& type) {
    return type.IsIntegral() || type.id() == LogicalTypeId::DECIMAL;
  };
  return is_exact(from) && is_exact(to) && scale_of(from) <= scale_of(to);
}

bool is_widening(const LogicalType& from, const LogicalType& to) {
  if (!is_exact_cast(from, to)) return false;
  if (!to.IsIntegral()) return whole_digits(from) <= whole_digits(to);
  return from.IsIntegral() && (to.IsSigned() || from.IsUnsigned()) &&
         duckdb::GetTypeIdSize(from.InternalType()) < duckdb::GetTypeIdSize(to.InternalType());
}

std::optional<std::string> iso_text(const Value& value) {
  const bool is_date = value.type().id() == LogicalTypeId::DATE;
  std::string text =
      is_date ? value.ToString()
              : Value::TIMESTAMP(duckdb::timestamp_t(value.GetValueUnsafe<int64_t>())).ToString();
  if (text.find('-') != 4 || text.find("(BC)") != std::string::npos) return std::nullopt;
  return text;
}

std::string Dialect::name(const std::string& text) const { return quoted(text, '"'); }

std::optional<std::string> Dialect::literal(const Value& value) const {
  if (value.IsNull()) return "NULL";
  if (value.type().id() == LogicalTypeId::BOOLEAN) return value.ToString();
  if (!is_plain_integer(value.type())) return std::nullopt;
  return value.GetValue<int64_t>() < 0 ? "(" + value.ToString() + ")" : value.ToString();
}

std::optional<std::string> Dialect::spell(const std::string& operation,
                                          const std::vector<Sql>& arguments,
                                          const LogicalType& result) const {
  if (operation == "count" && arguments.empty()) return "count(*)";
  const auto& [first, type] = arguments.at(0);
  if (is_comparison(operation))
    return std::format("({} {} {})", first, operation, arguments[1].text);
  if (operation == "same" || operation == "same key") {
    return std::format("({} IS NOT DISTINCT FROM {})", first, arguments[1].text);
  }
  if (operation.starts_with("ASC") || operation.starts_with("DESC")) return first + " " + operation;
  if (operation == "exact" || operation == "output") return first;
  if (operation == "cast" && is_plain_integer(result) && is_widening(type, result)) return first;
  const bool is_extreme =
      (operation == "min" || operation == "max") && type.id() != LogicalTypeId::BOOLEAN;
  if (operation == "count" || is_extreme) return std::format("{}({})", operation, first);
  if (operation == "count distinct") return std::format("count(DISTINCT {})", first);
  return std::nullopt;
}

}  // namespace scoter
