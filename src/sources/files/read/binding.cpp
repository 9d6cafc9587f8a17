#include "sources/files/read/binding.hpp"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/common/multi_file/multi_file_list.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/constant_filter.hpp>
#include <duckdb/planner/filter/null_filter.hpp>

#include "base/archive.hpp"
#include "sources/files/read/byte_range.hpp"
#include "sources/files/read/file_format.hpp"
#include "sources/files/read/opening_ahead.hpp"
#include "sources/files/read/recipe.hpp"

namespace scoter {
namespace {

using duckdb::BaseFileReader;
using duckdb::MultiFileReader;
using duckdb::OpenFileInfo;

constexpr std::array kFormats{&kParquet, &kCsv, &kJson};

// DuckDB may prune the list of files while the scan starts, so each entry carries its split's
// number.
constexpr const char* kSplitNumber = "scoter_split";

class SplitOpener final : public MultiFileReader {
 public:
  SplitOpener(const FileFormat& format, std::string first_file, std::vector<Split> splits,
              OpenSplit open, std::shared_ptr<Meter> meter, bool follows_recipes)
      : format_(format),
        first_file_(std::move(first_file)),
        splits_(std::move(splits)),
        open_(std::move(open)),
        meter_(std::move(meter)),
        follows_recipes_(follows_recipes),
        conditions_(splits_.size()) {}

  using MultiFileReader::CreateReader;
  duckdb::shared_ptr<BaseFileReader> CreateReader(ClientContext& context,
                                                  duckdb::GlobalTableFunctionState& state,
                                                  const OpenFileInfo& entry, idx_t,
                                                  const MultiFileBindData& bound) override {
    return ahead_.take(context, number_of(entry), [&](const Split& split) {
      const OpenFileInfo file = planned_file(context, split);
      auto reader = naming_the_file(
          split.path, [&] { return open_({context, state, bound, split, file, meter_}); });
      // A commit may have replaced it between the look and the opening.
      if (!is_url(split.path)) planned_file(context, split);
      return reader;
    });
  }

  // `filename`, `file_index` and hive columns are fixed here, and must read as they do on the head.
  duckdb::ReaderInitializeType InitializeReader(
      duckdb::MultiFileReaderData& data, const MultiFileBindData& bound,
      const duckdb::vector<duckdb::MultiFileColumnDefinition>& columns,
      const duckdb::vector<duckdb::ColumnIndex>& column_ids,
      duckdb::optional_ptr<duckdb::TableFilterSet> filters, ClientContext& context,
      duckdb::MultiFileGlobalState& global) override {
    const size_t number = number_of(data.file_to_be_opened);
    const Split& split = splits_[number];
    if (follows_recipes_) {
      Followed followed = follow_recipe(context, split, data, filters);
      conditions_[number] = std::move(followed.condition);
      return followed.has_rows ? duckdb::ReaderInitializeType::INITIALIZED
                               : duckdb::ReaderInitializeType::SKIP_READING_FILE;
    }
    BaseFileReader& reader = *data.reader;
    reader.file_list_idx = split.index;
    reader.file.path = split.name;
    FinalizeBind(data, bound.file_options, bound.reader_bind, columns, column_ids, context,
                 global.multi_file_reader_state.get());
    // An error names the list's first file as the one that set the schema.
    duckdb::SimpleMultiFileList all({OpenFileInfo(first_file_)});
    const auto outcome = CreateMapping(context, data, columns, column_ids, filters, all,
                                       bound.reader_bind, bound.virtual_columns);
    reader.file.path = split.path;
    return outcome;
  }

  // A reader of row groups counts for itself, because it filters before it gives rows.
  void FinalizeChunk(ClientContext& context, const MultiFileBindData& bound, BaseFileReader& reader,
                     const duckdb::MultiFileReaderData& data, DataChunk& input, DataChunk& output,
                     duckdb::ExpressionExecutor& executor,
                     duckdb::optional_ptr<duckdb::MultiFileReaderGlobalState> global) override {
    if (!format_.has_row_groups) meter_->rows_scanned += input.size();
    if (const Expression* condition =
            follows_recipes_ ? conditions_[number_of(data.file_to_be_opened)].get() : nullptr) {
      duckdb::SelectionVector kept(input.size());
      input.Slice(kept,
                  duckdb::ExpressionExecutor(context, *condition).SelectExpression(input, kept));
    }
    MultiFileReader::FinalizeChunk(context, bound, reader, data, input, output, executor, global);
  }

  duckdb::unique_ptr<MultiFileReader> Copy() const override {
    return make_uniq<SplitOpener>(format_, first_file_, splits_, open_, meter_, follows_recipes_);
  }

 private:
  static size_t number_of(const OpenFileInfo& entry) {
    return entry.extended_info->options.at(kSplitNumber).GetValue<uint64_t>();
  }

  const FileFormat& format_;
  std::string first_file_;  // of the whole scan
  std::vector<Split> splits_;
  OpenSplit open_;
  std::shared_ptr<Meter> meter_;
  bool follows_recipes_;
  std::vector<OwnedExpression> conditions_;  // of each split that is open
  OpeningAhead ahead_{format_, splits_};
};

duckdb::shared_ptr<duckdb::MultiFileList> list_of(const std::vector<Split>& splits) {
  duckdb::vector<OpenFileInfo> files;
  for (const Split& split : splits) {
    auto info = duckdb::make_shared_ptr<duckdb::ExtendedOpenFileInfo>();
    info->options[kSplitNumber] = Value::UBIGINT(files.size());
    files.emplace_back(split.name).extended_info = std::move(info);
  }
  return duckdb::make_shared_ptr<duckdb::SimpleMultiFileList>(std::move(files));
}

void keep_range(const ScanShape& shape, duckdb::TableFilterSet& filters) {
  using duckdb::ConstantFilter;
  const auto& [column, from, below, has_nulls] = shape.range;
  if (from) {
    filters.PushFilter(
        shape.stored(column),
        make_uniq<ConstantFilter>(ExpressionType::COMPARE_GREATERTHANOREQUALTO, *from));
  }
  if (!below) return;
  duckdb::unique_ptr<duckdb::TableFilter> less =
      make_uniq<ConstantFilter>(ExpressionType::COMPARE_LESSTHAN, *below);
  if (!from && has_nulls) {
    auto either = make_uniq<duckdb::ConjunctionOrFilter>();
    either->child_filters.push_back(std::move(less));
    either->child_filters.push_back(make_uniq<duckdb::IsNullFilter>());
    less = std::move(either);
  }
  filters.PushFilter(shape.stored(column), std::move(less));
}

}  // namespace

duckdb::vector<std::string> columns_of_files(const duckdb::LogicalGet& get) {
  if (!get.bind_data || !is_exactly<MultiFileBindData>(*get.bind_data)) return {};
  return bind_data(get).names;
}

const FileFormat* format_of(const duckdb::LogicalGet& get) {
  if (get.function.get_multi_file_reader || !get.bind_data ||
      !is_exactly<MultiFileBindData>(*get.bind_data))
    return nullptr;
  const auto& bound = bind_data(get);
  const bool is_plain = is_exactly<MultiFileReader>(*bound.multi_file_reader) &&
                        (is_exactly<duckdb::SimpleMultiFileList>(*bound.file_list) ||
                         is_exactly<duckdb::GlobMultiFileList>(*bound.file_list));
  for (const auto* format : kFormats) {
    if (is_plain && format->reads(get)) return format;
  }
  return nullptr;
}

duckdb::TableFunction reader_of(ClientContext& context, const FileFormat& format) {
  return duckdb::Catalog::GetEntry<duckdb::TableFunctionCatalogEntry>(
             context, SYSTEM_CATALOG, DEFAULT_SCHEMA, std::string("read_") + format.name)
      .functions.GetFunctionByOffset(0);
}

const FileFormat& format_named(const std::string& name) {
  for (const auto* format : kFormats) {
    if (format->name == name) return *format;
  }
  throw duckdb::InvalidInputException("refused a scan of an unknown format");
}

std::string binding_obstacle(const FileFormat& format, const duckdb::LogicalGet& get) {
  if (get.ordinality_idx.IsValid()) return "WITH ORDINALITY counts through all files";
  if (get.extra_info.sample_options) return "the scan takes a sample";
  if (!bind_data(get).reader_bind.schema.empty()) return "the scan has a schema option";
  return format.obstacle(get);
}

ScanShape ScanShape::of(const duckdb::LogicalGet& get, const std::set<idx_t>& unfiltered) {
  duckdb::TableFilterSet kept;
  for (const auto& [column, filter] : get.table_filters.filters) {
    if (!unfiltered.contains(column)) kept.filters[column] = filter->Copy();
  }
  return {.types = get.returned_types,
          .names = get.names,
          .columns = get.GetColumnIds(),
          .projection = unfiltered.empty() ? get.projection_ids : duckdb::vector<idx_t>{},
          .filters = encode(kept)};
}

void ScanShape::apply_to(duckdb::LogicalGet& get, ClientContext& context) const {
  get.GetMutableColumnIds() = columns;
  get.projection_ids = projection;
  get.table_filters = decode<duckdb::TableFilterSet>(filters, &context);
  keep_range(*this, get.table_filters);
}

ScanShape shape_of(ClientContext& head, const FileFormat& format, const duckdb::LogicalGet& get,
                   const std::set<idx_t>& unfiltered) {
  const auto& bound = bind_data(get);
  ScanShape shape = ScanShape::of(get, unfiltered);
  shape.format = format.name;
  shape.options = format.describe(head, get);
  shape.shared_options =
      encode(bound.file_options, bound.file_options.filename_column, bound.reader_bind,
             bound.table_columns, bound.file_list->GetFirstFile().path);
  shape.types = bound.types;
  shape.names = bound.names;
  return shape;
}

ScanShape shape_of_lake(ClientContext& head, const duckdb::LogicalGet& get,
                        const std::set<idx_t>& unfiltered) {
  ScanShape shape{.format = kParquet.name,
                  .options = kParquet.describe(head, get),
                  .shared_options = encode(duckdb::MultiFileOptions(), std::string(),
                                           duckdb::MultiFileReaderBindData(),
                                           duckdb::vector<std::string>(), std::string()),
                  .projection = unfiltered.empty() ? get.projection_ids : duckdb::vector<idx_t>{},
                  .follows_recipes = true};
  for (const auto& column : get.GetColumnIds()) {
    shape.columns.emplace_back(shape.columns.size());
    shape.types.push_back(get.GetColumnType(column));
    shape.names.push_back(get.GetColumnName(column));
  }
  shape.filters = encode(filters_by_position(get, unfiltered));
  return shape;
}

duckdb::TableFilterSet filters_by_position(const duckdb::LogicalGet& get,
                                           const std::set<idx_t>& unfiltered) {
  const auto& read = get.GetColumnIds();
  duckdb::TableFilterSet filters;
  for (const auto& [column, filter] : get.table_filters.filters) {
    if (unfiltered.contains(column)) continue;
    const auto tested = std::ranges::find(read, column, &duckdb::ColumnIndex::GetPrimaryIndex);
    filters.filters[static_cast<idx_t>(tested - read.begin())] = filter->Copy();
  }
  return filters;
}

OwnedOperator bind_splits(ClientContext& context, idx_t table_index, const ScanShape& shape,
                          std::vector<Split> splits, std::shared_ptr<Meter> meter) {
  const FileFormat& format = format_named(shape.format);
  auto bound = make_uniq<MultiFileBindData>();
  Decoder in(shape.shared_options, &context);
  in.read(bound->file_options);
  in.read(bound->file_options.filename_column);
  in.read(bound->reader_bind);
  in.read(bound->table_columns);
  auto first_file = in.read<std::string>();
  bound->types = shape.types;
  bound->names = shape.names;
  bound->columns =
      duckdb::MultiFileColumnDefinition::ColumnsFromNamesAndTypes(shape.names, shape.types);
  if (!format.has_row_groups && !std::ranges::all_of(splits, &Split::is_whole)) {
    show_byte_ranges(context);
    splits = in_pieces(splits, context.db->NumberOfThreads());
  }
  bound->file_list = list_of(splits);
  auto open = format.bind(context, shape.options, splits, *bound);
  bound->multi_file_reader =
      make_uniq<SplitOpener>(format, std::move(first_file), std::move(splits), std::move(open),
                             std::move(meter), shape.follows_recipes);

  auto function = reader_of(context, format);
  function.verify_serialization = false;
  // These would look into the state of DuckDB's own reader. 1.5.1 has none.
  [](auto& own) {
    if constexpr (requires { own.get_metrics; }) own.get_metrics = nullptr;
  }(function);
  auto virtual_columns = function.get_virtual_columns(context, bound.get());
  auto get = make_uniq<duckdb::LogicalGet>(table_index, std::move(function), std::move(bound),
                                           shape.types, shape.names, std::move(virtual_columns));
  shape.apply_to(*get, context);
  return get;
}

}  // namespace scoter
