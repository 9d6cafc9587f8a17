#include "scan/parquet_binding.hpp"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/common/multi_file/multi_file_list.hpp>
#include <parquet_multi_file_info.hpp>

#include "plan/archive.hpp"
#include "scan/file_cache.hpp"

namespace scoter {
namespace {

using duckdb::BaseFileReader;
using duckdb::GlobalTableFunctionState;
using duckdb::LocalTableFunctionState;
using duckdb::MultiFileBindData;
using duckdb::MultiFileReader;
using duckdb::OpenFileInfo;
using duckdb::ParquetOptionsSerialization;
using duckdb::ParquetReader;

// DuckDB may prune the list of files while the scan starts, so each entry carries its split's
// number.
constexpr const char* kSplitNumber = "scoter_split";

// A host has its own copy of DuckDB's code, so only the names of two types can be compared.
template <class Exact, class Base>
bool is_exactly(const Base& object) {
  return std::string_view(typeid(object).name()) == typeid(Exact).name();
}

const MultiFileBindData& bind_data(const duckdb::LogicalGet& get) {
  return get.bind_data->Cast<MultiFileBindData>();
}

// The reader's options are private to DuckDB's Parquet extension, but its serialized scan has them.
ParquetOptionsSerialization options_of(const duckdb::LogicalGet& get) {
  ParquetOptionsSerialization options;
  const auto bytes = serialize_with_duckdb(
      [&](auto& out) { get.function.serialize(out, get.bind_data.get(), get.function); });
  deserialize_with_duckdb(bytes, nullptr, [&](duckdb::Deserializer& in) {
    using Names = duckdb::vector<std::string>;
    in.ReadProperty<Names>(100, "files");
    in.ReadProperty<Types>(101, "types");
    in.ReadProperty<Names>(102, "names");
    in.ReadProperty(103, "parquet_options", options);
    in.ReadProperty<Names>(104, "table_columns");
  });
  return options;
}

// Some errors of a damaged file come from Thrift or a codec, which don't know its name.
template <class Read>
auto naming_the_file(const std::string& path, const Read& read) {
  try {
    return read();
  } catch (const std::exception& exception) {
    const duckdb::ErrorData error(exception);
    const bool is_nameless = error.RawMessage().find(path) == std::string::npos;
    const auto type = error.Type();
    if (is_nameless &&
        (type == duckdb::ExceptionType::INVALID || type == duckdb::ExceptionType::IO)) {
      error.Throw(std::format("Failed to read the file \"{}\": ", path));
    }
    throw;
  }
}

class SplitReader final : public ParquetReader {
 public:
  SplitReader(ClientContext& context, Split own, const duckdb::ParquetOptions& options,
              std::shared_ptr<Meter> meter)
      : ParquetReader(context, own.path, options), split(std::move(own)), meter_(std::move(meter)) {
    rows_read = 0;
    for (const auto& group : GetFileMetadata()->row_groups) {
      total_rows_ += static_cast<uint64_t>(group.num_rows);
    }
  }
  SplitReader(const SplitReader&) = delete;
  SplitReader& operator=(const SplitReader&) = delete;
  ~SplitReader() override { meter_->rows_scanned += rows_read; }

  bool TryInitializeScan(ClientContext& context, GlobalTableFunctionState& global,
                         LocalTableFunctionState& local) override {
    while (ParquetReader::TryInitializeScan(context, global, local)) {
      const auto rows =
          static_cast<uint64_t>(GetFileMetadata()->row_groups[next_group_++].num_rows);
      rows_before_ += rows;
      if (split.holds(rows_before_ - rows, rows, total_rows_)) return true;
    }
    return false;
  }

  using ParquetReader::Scan;
  duckdb::AsyncResult Scan(ClientContext& context, GlobalTableFunctionState& global,
                           LocalTableFunctionState& local, DataChunk& chunk) override {
    return naming_the_file(split.path,
                           [&] { return ParquetReader::Scan(context, global, local, chunk); });
  }

  const Split split;

 private:
  std::shared_ptr<Meter> meter_;
  size_t next_group_ = 0;
  uint64_t rows_before_ = 0;
  uint64_t total_rows_ = 0;
};

class SplitOpener final : public MultiFileReader {
 public:
  SplitOpener(std::vector<Split> splits, duckdb::ParquetOptions options,
              std::shared_ptr<Meter> meter)
      : splits_(std::move(splits)), options_(std::move(options)), meter_(std::move(meter)) {}

  using MultiFileReader::CreateReader;
  duckdb::shared_ptr<BaseFileReader> CreateReader(ClientContext& context, GlobalTableFunctionState&,
                                                  const OpenFileInfo& file, idx_t,
                                                  const MultiFileBindData&) override {
    const Split& split = splits_[file.extended_info->options.at(kSplitNumber).GetValue<uint64_t>()];
    check_unchanged(split);
    drop_stale_bytes(context, split);
    return naming_the_file(split.path, [&] {
      return duckdb::make_shared_ptr<SplitReader>(context, split, options_, meter_);
    });
  }

  // `filename`, `file_index` and hive columns are fixed here, and must read as they do on the head.
  duckdb::ReaderInitializeType InitializeReader(
      duckdb::MultiFileReaderData& data, const MultiFileBindData& bound,
      const duckdb::vector<duckdb::MultiFileColumnDefinition>& columns,
      const duckdb::vector<duckdb::ColumnIndex>& column_ids,
      duckdb::optional_ptr<duckdb::TableFilterSet> filters, ClientContext& context,
      duckdb::MultiFileGlobalState& global) override {
    auto& reader = data.reader->Cast<SplitReader>();
    reader.file_list_idx = reader.split.index;
    reader.file.path = reader.split.name;
    const auto outcome = MultiFileReader::InitializeReader(data, bound, columns, column_ids,
                                                           filters, context, global);
    reader.file.path = reader.split.path;
    return outcome;
  }

  duckdb::unique_ptr<MultiFileReader> Copy() const override {
    return make_uniq<SplitOpener>(splits_, options_, meter_);
  }

 private:
  std::vector<Split> splits_;
  duckdb::ParquetOptions options_;
  std::shared_ptr<Meter> meter_;
};

// DuckDB would count the row groups of a file that it opened while binding. None is opened here.
struct UnopenedParquet final : duckdb::ParquetMultiFileInfo {
  duckdb::optional_idx MaxThreads(const MultiFileBindData&, const duckdb::MultiFileGlobalState&,
                                  duckdb::FileExpandResult) override {
    return {};
  }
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

}  // namespace

duckdb::vector<std::string> columns_of_files(const duckdb::LogicalGet& get) {
  if (!get.bind_data || !is_exactly<MultiFileBindData>(*get.bind_data)) return {};
  return bind_data(get).names;
}

bool is_plain_parquet_scan(const duckdb::LogicalGet& get) {
  const auto& function = get.function;
  if (function.name != "parquet_scan" && function.name != "read_parquet") return false;
  if (function.get_multi_file_reader || !function.serialize || !get.bind_data) return false;
  if (!is_exactly<MultiFileBindData>(*get.bind_data)) return false;
  const auto& bound = bind_data(get);
  return is_exactly<MultiFileReader>(*bound.multi_file_reader) &&
         is_exactly<duckdb::ParquetMultiFileInfo>(*bound.interface) &&
         (is_exactly<duckdb::SimpleMultiFileList>(*bound.file_list) ||
          is_exactly<duckdb::GlobMultiFileList>(*bound.file_list));
}

std::string binding_obstacle(const duckdb::LogicalGet& get) {
  if (get.named_parameters.contains("encryption_config")) return "keys don't leave the head";
  if (get.ordinality_idx.IsValid()) return "WITH ORDINALITY counts through all files";
  if (get.extra_info.sample_options) return "the scan takes a sample";
  if (!bind_data(get).reader_bind.schema.empty()) return "the scan has a schema option";
  return options_of(get).parquet_options.encryption_config ? "keys don't leave the head" : "";
}

std::vector<std::string> file_names(const duckdb::LogicalGet& get) {
  std::vector<std::string> names;
  for (auto& file : bind_data(get).file_list->GetAllFiles()) names.push_back(std::move(file.path));
  return names;
}

std::optional<size_t> row_group_count(const duckdb::LogicalGet& get) {
  const auto& bound = bind_data(get);
  if (!bound.initial_reader || bound.file_list->GetTotalFileCount() != 1) return std::nullopt;
  return bound.initial_reader->Cast<ParquetReader>().NumRowGroups();
}

ScanShape shape_of(const duckdb::LogicalGet& get, const std::set<idx_t>& unfiltered) {
  const auto& bound = bind_data(get);
  duckdb::TableFilterSet filters;
  for (const auto& [column, filter] : get.table_filters.filters) {
    if (!unfiltered.contains(column)) filters.filters[column] = filter->Copy();
  }
  return {.options = encode(options_of(get), bound.reader_bind, bound.table_columns),
          .types = bound.types,
          .names = bound.names,
          .columns = get.GetColumnIds(),
          .projection = unfiltered.empty() ? get.projection_ids : duckdb::vector<idx_t>{},
          .filters = encode(filters)};
}

OwnedOperator bind_splits(ClientContext& context, idx_t table_index, const ScanShape& shape,
                          std::vector<Split> splits, std::shared_ptr<Meter> meter) {
  Decoder in(shape.options, &context);
  const auto options = in.read<ParquetOptionsSerialization>();
  auto bound = make_uniq<MultiFileBindData>();
  in.read(bound->reader_bind);
  in.read(bound->table_columns);
  bound->types = shape.types;
  bound->names = shape.names;
  bound->columns =
      duckdb::MultiFileColumnDefinition::ColumnsFromNamesAndTypes(shape.names, shape.types);
  bound->file_options = options.file_options;
  bound->file_list = list_of(splits);
  bound->multi_file_reader =
      make_uniq<SplitOpener>(std::move(splits), options.parquet_options, std::move(meter));
  bound->interface = make_uniq<UnopenedParquet>();
  bound->bind_data = bound->interface->InitializeBindData(
      *bound, make_uniq<duckdb::ParquetFileReaderOptions>(options.parquet_options));

  auto function = duckdb::Catalog::GetEntry<duckdb::TableFunctionCatalogEntry>(
                      context, SYSTEM_CATALOG, DEFAULT_SCHEMA, "read_parquet")
                      .functions.GetFunctionByOffset(0);
  function.verify_serialization = false;
  auto virtual_columns = function.get_virtual_columns(context, bound.get());
  auto get = make_uniq<duckdb::LogicalGet>(table_index, std::move(function), std::move(bound),
                                           shape.types, shape.names, std::move(virtual_columns));
  get->GetMutableColumnIds() = shape.columns;
  get->projection_ids = shape.projection;
  get->table_filters = decode<duckdb::TableFilterSet>(shape.filters, &context);
  return get;
}

}  // namespace scoter
