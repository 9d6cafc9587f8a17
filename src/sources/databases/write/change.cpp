#include "sources/databases/write/change.hpp"

namespace scoter {
namespace {

using duckdb::VectorOperations;

void cast_exactly(Vector& values, Vector& result, idx_t count) {
  VectorOperations::DefaultCast(values, result, count);
  if (plainer(values.GetType()) == result.GetType() && !leaf_of(result.GetType()).IsTemporal())
    return;
  Vector back(values.GetType());
  VectorOperations::DefaultCast(result, back, count);
  duckdb::SelectionVector changed(count);
  if (VectorOperations::DistinctFrom(values, back, nullptr, count, &changed, nullptr) == 0) return;
  throw duckdb::InvalidInputException("as %s, %s would lose digits. Round or cast it",
                                      result.GetType().ToString(),
                                      values.GetValue(changed.get_index(0)).ToString());
}

}  // namespace

SourceColumns Change::all_columns() const {
  SourceColumns all = columns;
  if (kind == Kind::insert) return all;
  for (const SourceColumn& part : table->row_id) {
    const size_t number = all.size() - columns.size();
    all.emplace_back(part).name = std::format("scoter_id_{}", number);
  }
  return all;
}

std::string Change::describe() const {
  constexpr std::array kVerbs{"Insert into", "Update", "Delete from"};
  return std::format("{} {} of source {}",
                     definition ? "Create" : kVerbs.at(static_cast<size_t>(kind)),
                     dialect().path(*table), source.name);
}

Fitting::Fitting(const Change& change)
    : read_(change.all_columns()), loaded_(read_), must_be_exact_(change.definition.has_value()) {
  for (SourceColumn& column : loaded_) {
    if (column.is_sent_as_text || column.type.id() == LogicalTypeId::ENUM)
      column.type = LogicalTypeId::VARCHAR;
  }
}

void Fitting::fit(ClientContext& context, DataChunk& rows, DataChunk& fitted) const {
  fitted.Initialize(context, types_of(loaded_));
  fitted.SetCardinality(rows);
  for (size_t i = 0; i < read_.size(); ++i) try {
      Vector values(rows.data[i]);
      if (values.GetType() != read_[i].type) {
        Vector cast(read_[i].type);
        must_be_exact_ ? cast_exactly(values, cast, rows.size())
                       : VectorOperations::Cast(context, values, cast, rows.size());
        values.ReferenceAndSetType(cast);
      }
      VectorOperations::Cast(context, values, fitted.data[i], rows.size());
    } catch (const duckdb::Exception& error) {
      refuse_to_store(read_[i].name, duckdb::ErrorData(error).RawMessage());
    }
}

}  // namespace scoter
