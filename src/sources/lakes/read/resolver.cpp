#include "sources/lakes/read/resolver.hpp"

#include <duckdb/execution/expression_executor.hpp>
#include <parquet_multi_file_info.hpp>

#include "base/archive.hpp"
#include "sources/files/read/deleted_rows.hpp"
#include "sources/files/read/file_cache.hpp"
#include "sources/files/read/recipe.hpp"
#include "sources/lakes/read/bound_lake.hpp"
#include "sources/lakes/read/iceberg_positions.hpp"

namespace scoter {
namespace {

// Has a file's name and a schema, which is all that a lake looks at.
class Unopened final : public duckdb::BaseFileReader {
 public:
  Unopened(const duckdb::OpenFileInfo& own, const FileSchema& schema) : BaseFileReader(own) {
    columns = schema.columns;
  }

  std::string GetReaderType() const override { return "Parquet"; }
  void AddVirtualColumn(duckdb::column_t) override {}
  bool TryInitializeScan(ClientContext&, duckdb::GlobalTableFunctionState&,
                         duckdb::LocalTableFunctionState&) override {
    return false;
  }
  duckdb::AsyncResult Scan(ClientContext&, duckdb::GlobalTableFunctionState&,
                           duckdb::LocalTableFunctionState&, DataChunk&) override {
    return duckdb::SourceResultType::FINISHED;
  }
};

bool is_same_column(const duckdb::MultiFileColumnDefinition& one,
                    const duckdb::MultiFileColumnDefinition& other) {
  return one.name == other.name && one.type == other.type &&
         one.identifier.type() == other.identifier.type() &&
         Value::NotDistinctFrom(one.identifier, other.identifier) &&
         std::ranges::equal(one.children, other.children, is_same_column);
}

void note_deleted(ClientContext& context, duckdb::DeleteFilter& filter,
                  std::vector<RowGroup>& groups) {
  uint64_t rows = 0;
  for (const RowGroup& group : groups) rows += group.rows;
  const auto marks = iceberg_positions(context, filter, rows);
  uint64_t first = 0;
  for (RowGroup& group : groups) {
    if (context.interrupted) throw duckdb::InterruptException();
    group.deleted =
        marks ? deleted_among(*marks, first, group.rows) : deleted_by(filter, first, group.rows);
    first += group.rows;
  }
}

}  // namespace

Resolver::Resolver(ClientContext& context, const duckdb::LogicalGet& get)
    : context_(context),
      get_(get),
      options_(
          decode<duckdb::ParquetOptionsSerialization>(kParquet.describe(context, get), &context)
              .parquet_options),
      state_(begin_scan(context, get)) {}

Resolved Resolver::open(const duckdb::OpenFileInfo& file, size_t place, const Split& split) const {
  const auto reader = open_footer(context_, split, file, options_);
  Resolved resolved{.schema = schema_of(*reader)};
  duckdb::MultiFileReaderData data(file);
  data.reader = reader;
  resolve(data, place, *resolved.schema, resolved);
  for (const auto& expression : data.expressions) {
    const auto read = as_column(*expression);
    resolved.stored.push_back(read ? std::optional(reader->column_indexes[*read].GetPrimaryIndex())
                                   : std::nullopt);
  }
  for (const auto& group : reader->GetFileMetadata()->row_groups)
    resolved.groups.emplace_back(static_cast<uint64_t>(group.num_rows));
  if (reader->deletion_filter) note_deleted(context_, *reader->deletion_filter, resolved.groups);
  return resolved;
}

std::optional<Resolved> Resolver::guess(const duckdb::OpenFileInfo& file, size_t place,
                                        const std::vector<const FileSchema*>& schemas) const try {
  if (schemas.empty() ||
      (file.extended_info && file.extended_info->options.contains("has_deletes")))
    return std::nullopt;
  Resolved resolved;
  for (const FileSchema* schema : schemas) {
    duckdb::MultiFileReaderData data(file);
    data.reader = duckdb::make_shared_ptr<Unopened>(file, *schema);
    resolve(data, place, *schema, resolved);
    if (data.reader->deletion_filter) return std::nullopt;
  }
  return resolved;
} catch (const std::exception&) {
  return std::nullopt;  // the lake knows that it has another schema
}

void Resolver::resolve(duckdb::MultiFileReaderData& data, size_t place, const FileSchema& schema,
                       Resolved& resolved) const {
  const auto& bound = bind_data(get_);
  const auto& columns = bound.reader_bind.schema.empty() ? bound.columns : bound.reader_bind.schema;
  const auto& read = get_.GetColumnIds();
  data.reader->file_list_idx = place;
  const auto outcome = bound.multi_file_reader->InitializeReader(data, bound, columns, read,
                                                                 nullptr, context_, *state_);
  const auto fits = [&](const auto& expression, const auto& column) {
    return type_of(*expression) == get_.GetColumnType(column);
  };
  if (outcome != duckdb::ReaderInitializeType::INITIALIZED ||
      !std::ranges::equal(data.expressions, read, fits)) {
    resolved.head_reason = "files that the extension reads in a way of its own";
  } else if (drops_rows_by_value(data)) {
    resolved.head_reason = kEqualityDeletes;
  } else {
    resolved.recipes[schema.digest] = recipe_of(data, schema.columns.size());
  }
}

// Iceberg applies such deletes to each finished chunk, by slicing it.
bool Resolver::drops_rows_by_value(const duckdb::MultiFileReaderData& data) const {
  const auto& bound = bind_data(get_);
  DataChunk input;
  input.SetCardinality(1);
  DataChunk output;
  output.Initialize(context_, get_.types, 1);
  for (Vector& column : output.data) column.SetValue(0, Value(column.GetType()));
  duckdb::ExpressionExecutor nothing(context_);
  bound.multi_file_reader->FinalizeChunk(context_, bound, *data.reader, data, input, output,
                                         nothing, state_->multi_file_reader_state.get());
  return output.size() != 1 || output.data[0].GetVectorType() != duckdb::VectorType::FLAT_VECTOR;
}

std::shared_ptr<const FileSchema> Resolver::schema_of(const duckdb::BaseFileReader& reader) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& known : schemas_) {
    if (std::ranges::equal(known->columns, reader.columns, is_same_column)) return known;
  }
  return schemas_.emplace_back(
      std::make_shared<const FileSchema>(digest_of_schema(reader.columns), reader.columns));
}

}  // namespace scoter
