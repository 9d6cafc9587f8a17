#include "sources/databases/driver/column_types.hpp"

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/driver/writing.hpp"

namespace scoter {
namespace {

using duckdb::BinderException;

void give_type(SourceColumn& column, const LogicalType& type, const Dialect& dialect) {
  column.order = SourceColumn::Order::same;
  const bool only_nests = type.id() == LogicalTypeId::LIST &&
                          column.type.id() == LogicalTypeId::LIST &&
                          leaf_of(type) == leaf_of(column.type);
  if (only_nests) {
    column.type = type;
    return;
  }
  const bool as_bytes = type.id() == LogicalTypeId::BLOB;
  // As text, a time might have lost its zone.
  if (type == column.type && type.id() != LogicalTypeId::VARCHAR && !as_bytes) return;
  const auto convert = [&dialect, as_bytes, own = column.type](const std::string& value) {
    return dialect.spell(as_bytes ? "bytes" : "text", {{value, own}},
                         as_bytes ? LogicalTypeId::BLOB : LogicalTypeId::VARCHAR);
  };
  if (!convert("x")) {
    throw BinderException("COLUMN_TYPES: the source can't give \"%s\" as %s", column.name,
                          type.ToString());
  }
  // A source's own spelling of a time is better text than the number that it is read as.
  const Wrapper read = column.type.IsTemporal() ? nullptr : column.read;
  // Bytes would be taken for their own spelling, so without a type such a column isn't written.
  const bool is_other = as_bytes && column.type.id() != LogicalTypeId::BLOB;
  SourceColumn::Stored stored{.type = is_other ? "" : column.stored.type,
                              .write = column.type.IsTemporal() ? nullptr : column.stored.write,
                              .preset = column.stored.preset};
  if (has_shapes(column)) stored.also = column.stored.also;
  column = {.name = column.name,
            .type = type,
            .use = SourceColumn::Use::read,
            .read =
                [=](const std::string& value) {
                  return convert(read ? read(value) : value).value_or(value);
                },
            .nullable = column.nullable,
            .is_sent_as_text = !as_bytes && type != LogicalTypeId::VARCHAR,
            .stored = std::move(stored)};
}

}  // namespace

ColumnTypes::ColumnTypes(ClientContext& context, const Value& option) {
  const auto names = LogicalType::MAP(LogicalTypeId::VARCHAR, LogicalTypeId::VARCHAR);
  Value map = option;
  if (!option.type().IsNested() || !map.DefaultTryCastAs(names) || map.IsNull())
    throw BinderException("COLUMN_TYPES must look like {'orders.amount': 'DECIMAL(38, 4)'}");
  for (const Value& entry : duckdb::MapValue::GetChildren(map)) {
    const auto& both = duckdb::StructValue::GetChildren(entry);
    if (both[1].IsNull())
      throw BinderException("COLUMN_TYPES has no type for %s", both[0].ToString());
    types_[both[0].ToString()] = duckdb::TransformStringToLogicalType(both[1].ToString(), context);
  }
}

void ColumnTypes::apply(SourceTable& table, const Dialect& dialect) const {
  if (types_.empty()) return;
  for (SourceColumn& column : table.columns) {
    const std::string in_table = table.name + "." + column.name;
    for (const auto& name : {table.schema + "." + in_table, in_table, column.name}) {
      if (const auto found = types_.find(name); found != types_.end()) {
        give_type(column, found->second, dialect);
        break;
      }
    }
  }
}

std::string advice_to_attach(const std::string& column, std::string_view type) {
  return std::format("attach the source with COLUMN_TYPES {{{}: '{}'}}", quoted(column, '\''),
                     type);
}

}  // namespace scoter
