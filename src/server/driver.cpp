#include "server/driver.hpp"

#include <arrow/c/bridge.h>
#include <arrow/type.h>

#include <duckdb/common/type_visitor.hpp>

#include "execution/arrow/arrow_values.hpp"
#include "server/errors.hpp"

namespace scoter {
namespace {

// It reads a dictionary's indexes for its values.
LogicalType jdbc_column(const LogicalType& type) {
  return type.id() == LogicalTypeId::ENUM ? LogicalTypeId::VARCHAR : type;
}

// It cuts an integer to the width that is asked for. And whatever a timestamp's unit and zone are,
// it sends the milliseconds that a clock on the wall shows.
LogicalType jdbc_parameter(const LogicalType& type) {
  if (type.IsIntegral()) return LogicalTypeId::BIGINT;
  switch (type.id()) {
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_SEC:
    case LogicalTypeId::TIMESTAMP_NS:
    case LogicalTypeId::TIMESTAMP_TZ:
      return LogicalTypeId::TIMESTAMP_MS;
    default:
      return jdbc_column(type);
  }
}

// The same holds for a time, and DuckDB has none in milliseconds.
std::shared_ptr<arrow::Field> with_times_in_milliseconds(
    const std::shared_ptr<arrow::Field>& field) {
  const auto& type = *field->type();
  if (type.id() == arrow::Type::TIME64)
    return field->WithType(arrow::time32(arrow::TimeUnit::MILLI));
  if (type.id() != arrow::Type::LIST) return field;
  return field->WithType(arrow::list(with_times_in_milliseconds(type.field(0))));
}

}  // namespace

std::shared_ptr<arrow::Schema> arrow_schema(ClientContext& context, const Types& types,
                                            const duckdb::vector<std::string>& names) {
  ArrowSchema schema{};
  describe_for_arrow(types, names, context.GetClientProperties(), schema);
  return take(arrow::ImportSchema(&schema));
}

Types Driver::columns(Types types) const {
  for (auto& type : types) {
    if (is_jdbc_ && duckdb::TypeVisitor::Contains(type, LogicalTypeId::ENUM))
      type = duckdb::TypeVisitor::VisitReplace(type, jdbc_column);
  }
  return types;
}

std::shared_ptr<arrow::Schema> Driver::parameters(ClientContext& context, Types types,
                                                  const std::vector<std::string>& names) const {
  if (!is_jdbc_) return arrow_schema(context, types, {names.begin(), names.end()});
  for (auto& type : types) type = duckdb::TypeVisitor::VisitReplace(type, jdbc_parameter);
  auto fields = arrow_schema(context, types, {names.begin(), names.end()})->fields();
  for (auto& field : fields) field = with_times_in_milliseconds(field);
  return arrow::schema(std::move(fields));
}

// `day + ?` takes an INTEGER and no BIGINT, and only a TIMESTAMP gets the session's time zone.
Value Driver::argument(Value value) const {
  if (!is_jdbc_) return value;
  if (value.type().id() == LogicalTypeId::BIGINT) value.DefaultTryCastAs(LogicalTypeId::INTEGER);
  return value.type().id() == LogicalTypeId::TIMESTAMP_MS
             ? value.DefaultCastAs(LogicalTypeId::TIMESTAMP)
             : value;
}

}  // namespace scoter
