#include "sources/files/parquet/group_decoder.hpp"

#include <reader/struct_column_reader.hpp>
#include <thrift_tools.hpp>

#include "plan/never_fails.hpp"
#include "sources/files/parquet/column_filter.hpp"

namespace scoter {
namespace {

// DuckDB holds only a page of each column, so it reads the larger ones.
constexpr double kMostGroupBytes = 256e6;
constexpr double kShareOfMemory = 1.0 / 8;

// After so many, the next row group will need all of its columns too.
constexpr size_t kManyKept = 32;

constexpr double kUselessPassing = 0.9;
constexpr size_t kRestingGroups = 7;

bool is_flat(const duckdb::ParquetColumnSchema& column) {
  return column.schema_type == duckdb::ParquetColumnSchemaType::COLUMN && column.children.empty() &&
         column.max_repeat == 0 && column.max_define <= 1 && !column.type.IsNested() &&
         column.type.id() != LogicalTypeId::SQLNULL;
}

// Another try would meet the same, or wait as long again.
bool is_from_outside(const std::exception& error) {
  using Type = duckdb::ExceptionType;
  const Type type = duckdb::ErrorData(error).Type();
  return type == Type::IO || type == Type::HTTP || type == Type::INTERRUPT;
}

}  // namespace

bool GroupDecoder::find_columns(ClientContext& context, duckdb::ParquetReader& file,
                                const duckdb_parquet::RowGroup& group) {
  columns_.resize(file.column_ids.size());
  const auto rows = static_cast<double>(group.num_rows);
  double bytes = 2 * sizeof(uint32_t) * rows;
  for (size_t i = 0; i < columns_.size(); ++i) {
    auto& reader = state_->root_reader->Cast<duckdb::StructColumnReader>().GetChildReader(
        file.column_ids[duckdb::MultiFileLocalIndex(i)]);
    if (!is_flat(reader.Schema()) || reader.ColumnIndex() >= group.columns.size()) return false;
    const auto& chunk = group.columns[reader.ColumnIndex()];
    const auto& stored = chunk.meta_data;
    if (!ColumnPages::are_usual(chunk) || stored.num_values != group.num_rows ||
        stored.total_compressed_size < 0 || stored.total_uncompressed_size < 0)
      return false;
    const auto plain = static_cast<double>(stored.total_uncompressed_size);
    const auto entries =
        rows * static_cast<double>(duckdb::GetTypeIdSize(reader.Type().InternalType()));
    bytes +=
        static_cast<double>(stored.total_compressed_size) + plain + std::min(entries, 4 * plain);
    columns_[i].reader = &reader;
    columns_[i].stored = &stored;
    columns_[i].is_loaded = false;
  }
  const double of_a_thread =
      static_cast<double>(duckdb::BufferManager::GetBufferManager(context).GetMaxMemory()) /
      static_cast<double>(context.db->NumberOfThreads());
  return !columns_.empty() && bytes <= std::min(kMostGroupBytes, kShareOfMemory * of_a_thread);
}

void GroupDecoder::load(duckdb::Allocator& allocator, std::span<Column> columns) {
  auto& file =
      static_cast<duckdb::ThriftFileTransport&>(*state_->thrift_file_proto->getTransport());
  SnappyLanes snappy;
  for (Column& column : columns) {
    if (!column.is_loaded) column.pages.fetch(file, allocator, *column.stored, rows_, snappy);
  }
  snappy.run();
  for (Column& column : columns) {
    if (!std::exchange(column.is_loaded, true))
      column.values.decode(column.pages.all(), group_rows_, *column.reader);
  }
}

void GroupDecoder::drop_deleted(duckdb::DeleteFilter& deleted) {
  size_t count = 0;
  for (uint32_t first = 0; first < group_rows_; first += STANDARD_VECTOR_SIZE) {
    duckdb::SelectionVector left;
    const idx_t own =
        deleted.Filter(static_cast<duckdb::row_t>(state_->group_offset + first),
                       std::min<idx_t>(STANDARD_VECTOR_SIZE, group_rows_ - first), left);
    const uint32_t* places = left.IsSet() ? left.data() : all_.data();
    std::transform(places, places + own, kept_.data() + count,
                   [first](uint32_t place) { return first + place; });
    count += own;
  }
  rows_ = {kept_.data(), count};
}

void GroupDecoder::filter(ClientContext& context, duckdb::ParquetReader& file) {
  std::multimap<double, std::pair<Column*, ColumnFilter>> cheapest_first;
  for (const auto& [place, condition] : file.filters->filters) {
    Column& column = columns_.at(place);
    ColumnFilter own(context, *condition, column.reader->Type());
    if (own.is_idle()) continue;
    if (own.is_optional() && column.rest > 0) {
      --column.rest;
      continue;
    }
    const double for_a_dropped_row =
        (1 + (own.cost() * column.entries_of_a_row)) / std::max(1 - column.passing, 1e-6);
    cheapest_first.emplace(for_a_dropped_row, std::pair(&column, std::move(own)));
  }
  for (auto& [column, own] : std::views::values(cheapest_first)) {
    if (rows_.empty()) return;
    load(file.allocator, kept_many_ ? std::span(columns_) : std::span(column, 1));
    const auto before = static_cast<double>(rows_.size());
    rows_ = own.apply(column->values, rows_, kept_.data());
    column->passing = static_cast<double>(rows_.size()) / before;
    column->entries_of_a_row = column->values.entry_count() / static_cast<double>(group_rows_);
    if (column->passing > kUselessPassing) column->rest = kRestingGroups;
  }
}

bool GroupDecoder::begin(ClientContext& context, duckdb::ParquetReader& file,
                         duckdb::ParquetReaderScanState& state) try {
  state_ = &state;
  for (Column& column : columns_) column.values.release();
  const auto& group = file.GetFileMetadata()->row_groups[state.group_idx_list[0]];
  if (std::cmp_greater_equal(state.offset_in_group, group.num_rows) ||
      file.parquet_options.encryption_config || (file.filters && may_fail(*file.filters)) ||
      !find_columns(context, file, group))
    return false;
  group_rows_ = static_cast<uint32_t>(group.num_rows);
  if (all_.size() < group_rows_) {
    all_.resize(group_rows_);
    std::iota(all_.begin(), all_.end(), 0);
    kept_.resize(group_rows_);
  }
  rows_ = std::span(all_).first(group_rows_);
  given_ = passed_ = 0;
  if (file.deletion_filter) drop_deleted(*file.deletion_filter);
  if (file.filters) filter(context, file);
  kept_many_ = rows_.size() >= kManyKept;
  if (!rows_.empty()) load(file.allocator, columns_);
  return true;
} catch (const std::exception& error) {
  if (is_from_outside(error)) throw;
  columns_.clear();
  return false;
}

uint32_t GroupDecoder::next(DataChunk& chunk) {
  const Places rows =
      rows_.subspan(given_, std::min<size_t>(STANDARD_VECTOR_SIZE, rows_.size() - given_));
  given_ += rows.size();
  for (size_t i = 0; i < columns_.size() && !rows.empty(); ++i)
    columns_[i].values.give(rows, rows_.size(), chunk.data[i]);
  chunk.SetCardinality(rows.size());
  const uint32_t end = given_ < rows_.size() ? rows_[given_] : group_rows_;
  return end - std::exchange(passed_, end);
}

}  // namespace scoter
