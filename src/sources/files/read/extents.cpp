#include "sources/files/read/extents.hpp"

#include <duckdb/common/hive_partitioning.hpp>
#include <parquet_reader.hpp>

#include "base/parallel_for.hpp"
#include "plan/plain_keys.hpp"
#include "sources/files/read/binding.hpp"
#include "sources/files/read/file_cache.hpp"
#include "sources/files/read/file_format.hpp"

namespace scoter {
namespace {

using duckdb::NumericStats;
using duckdb::ParquetReader;

// The head reads each footer, which for more files would cost what the shuffle does.
constexpr size_t kMostFooters = 1000;

// Null unless the file has the scan's column, with its type and with statistics.
duckdb::unique_ptr<duckdb::BaseStatistics> statistics_of(const ParquetReader& reader, size_t group,
                                                         const MultiFileBindData& bound,
                                                         idx_t column, const Split& file,
                                                         const FindColumn& find) {
  if (column >= bound.names.size()) return nullptr;
  const auto& columns = reader.root_schema->children;
  const auto found =
      find ? columns.begin() + static_cast<ptrdiff_t>(
                                   std::min(find(file, column).value_or(SIZE_MAX), columns.size()))
           : std::ranges::find(columns, bound.names[column], &duckdb::ParquetColumnSchema::name);
  if (found == columns.end() || found->type != bound.types[column] ||
      found->schema_type != duckdb::ParquetColumnSchemaType::COLUMN || !found->children.empty())
    return nullptr;
  const auto& footer = *reader.GetFileMetadata();
  return found->Stats(footer, reader.parquet_options, group, footer.row_groups[group].columns);
}

// None unless each of the file's row groups has statistics. One that the scan skips weighs nothing.
std::vector<Extent> row_groups_of(const ParquetReader& reader, const duckdb::LogicalGet& get,
                                  idx_t column, const Split& file, const FindColumn& find) {
  const auto rows = static_cast<double>(std::max<idx_t>(reader.NumRows(), 1));
  std::vector<Extent> pieces;
  for (const auto& group : reader.GetFileMetadata()->row_groups) {
    const auto known = statistics_of(reader, pieces.size(), bind_data(get), column, file, find);
    if (!known || !NumericStats::HasMinMax(*known)) return {};
    const bool is_skipped = std::ranges::any_of(get.table_filters.filters, [&](const auto& filter) {
      const auto own =
          statistics_of(reader, pieces.size(), bind_data(get), filter.first, file, find);
      return own && filter.second->CheckStatistics(*own) ==
                        duckdb::FilterPropagateResult::FILTER_ALWAYS_FALSE;
    });
    const double share = is_skipped ? 0 : static_cast<double>(group.num_rows) / rows;
    pieces.push_back({file.index,
                      known->CanHaveNull() ? Value(known->GetType()) : NumericStats::Min(*known),
                      NumericStats::Max(*known),
                      static_cast<uint64_t>(share * static_cast<double>(file.version.bytes))});
  }
  return pieces;
}

bool mostly_overlap(std::vector<Extent> pieces) {
  std::ranges::sort(pieces, is_less_with_null_first, &Extent::least);
  size_t overlaps = 0;
  for (size_t i = 1; i < pieces.size(); ++i)
    overlaps += is_less_with_null_first(pieces[i].least, pieces[i - 1].most);
  return 2 * overlaps >= pieces.size();
}

std::vector<Extent> from_footers(ClientContext& context, const duckdb::LogicalGet& get,
                                 idx_t column, const std::vector<Split>& files,
                                 const FindColumn& find) {
  const auto& bound = bind_data(get);
  if (files.size() > kMostFooters || column >= bound.types.size() ||
      !is_integer_key(bound.types[column]))
    return {};
  std::vector<std::vector<Extent>> of_files(files.size());
  const auto read = [&](size_t i) {
    auto reader = bound.initial_reader;
    if (!reader || reader->GetFileName() != files[i].name) {
      reader = open_footer(context, files[i], planned_file(context, files[i]),
                           duckdb::ParquetOptions(context));
    }
    of_files[i] = row_groups_of(reader->Cast<ParquetReader>(), get, column, files[i], find);
  };
  // The first files mostly tell that the rest needn't be opened.
  std::vector<Extent> pieces;
  size_t next = 0;
  for (; next < files.size() && pieces.size() < 2; ++next) {
    read(next);
    if (of_files[next].empty()) return {};
    std::ranges::copy(of_files[next], std::back_inserter(pieces));
  }
  if (mostly_overlap(pieces)) return {};
  parallel_for(files.size() - next, [&](size_t i) { read(next + i); });
  for (const auto& own : std::span(of_files).subspan(next)) {
    if (own.empty()) return {};
    std::ranges::copy(own, std::back_inserter(pieces));
  }
  return pieces;
}

}  // namespace

Extents extents_in_footers(ClientContext& context, const duckdb::LogicalGet& get, idx_t column,
                           const std::vector<Split>& files, const FindColumn& find) try {
  return {from_footers(context, get, column, files, find)};
} catch (const std::exception&) {
  return {};  // the scan reports it, if it gets that far
}

Extents extents_of(ClientContext& context, const duckdb::LogicalGet& get, idx_t column,
                   const std::vector<Split>& files) {
  const auto& bound = bind_data(get);
  if (column >= bound.types.size() || !is_ordered_key(bound.types[column])) return {};
  const auto& hive = bound.reader_bind.hive_partitioning_indexes;
  const auto key = std::ranges::find(hive, column, &duckdb::HivePartitioningIndex::index);
  if (key == hive.end())
    return format_of(get) == &kParquet ? extents_in_footers(context, get, column, files, nullptr)
                                       : Extents();
  try {
    Extents extents{.is_hive = true};
    for (const Split& file : files) {
      const auto text = duckdb::HivePartitioning::Parse(file.name).at(key->value);
      const Value value = bound.file_options.GetHivePartitionValue(text, key->value, context)
                              .DefaultCastAs(bound.types[column]);
      extents.pieces.push_back({file.index, value, value, file.version.bytes});
    }
    return extents;
  } catch (const std::exception&) {
    return {};  // the scan reports it, if it gets that far
  }
}

}  // namespace scoter
