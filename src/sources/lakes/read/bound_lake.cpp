#include "sources/lakes/read/bound_lake.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/parallel/thread_context.hpp>

#include "base/version.hpp"
#include "sources/files/read/binding.hpp"
#include "sources/files/read/file_table.hpp"

namespace scoter {
namespace {

using duckdb::MultiFileGlobalState;
using duckdb::TableFunctionInitInput;

struct SomeFiles final : MultiFileBindData {
  std::set<size_t> files;
  duckdb::table_function_init_global_t begin = nullptr;
};

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> begin_some_files(
    ClientContext& context, TableFunctionInitInput& input) {
  const auto& bound = input.bind_data->Cast<SomeFiles>();
  // With filters the lake would make another list, in which files have other places.
  TableFunctionInitInput unfiltered(input.bind_data, input.column_indexes, input.projection_ids,
                                    nullptr);
  auto begun = bound.begin(context, unfiltered);
  auto& state = begun->Cast<MultiFileGlobalState>();
  state.filters = input.filters;
  for (duckdb::OpenFileInfo file; state.file_list.Scan(state.file_list_scan, file);) {
    auto reader = make_uniq<duckdb::MultiFileReaderData>(file);
    if (!bound.files.contains(state.readers.size()))
      reader->file_state = duckdb::MultiFileFileState::SKIPPED;
    state.readers.push_back(std::move(reader));
  }
  return begun;
}

// DuckDB's own copy would have a plain list, and for two of the lakes a plain reader.
duckdb::unique_ptr<duckdb::LogicalGet> bound_as(const duckdb::LogicalGet& get,
                                                duckdb::unique_ptr<MultiFileBindData> copy) {
  const auto& bound = bind_data(get);
  copy->bind_data = duckdb::unique_ptr_cast<duckdb::FunctionData, duckdb::TableFunctionData>(
      bound.bind_data->Copy());
  copy->file_list = bound.file_list;
  copy->multi_file_reader = bound.multi_file_reader->Copy();
  if (is_exactly<duckdb::MultiFileReader>(*copy->multi_file_reader))
    copy->multi_file_reader = get.function.get_multi_file_reader(get.function);
  copy->interface = bound.interface->Copy();
  copy->columns = bound.columns;
  copy->reader_bind = bound.reader_bind;
  copy->file_options = bound.file_options;
  copy->types = bound.types;
  copy->names = bound.names;
  copy->virtual_columns = bound.virtual_columns;
  auto own = make_uniq<duckdb::LogicalGet>(get.table_index, get.function, std::move(copy),
                                           get.returned_types, get.names, get.virtual_columns);
  own->function.verify_serialization = false;
  own->GetMutableColumnIds() = get.GetColumnIds();
  own->projection_ids = get.projection_ids;
  for (const auto& [column, filter] : get.table_filters.filters)
    own->table_filters.filters[column] = filter->Copy();
  own->ResolveOperatorTypes();
  return own;
}

}  // namespace

// Those of 1.5.1 lose renamed columns, and miscount deleted rows.
bool knows_the_lakes() { return !is_duckdb_1_5_1(); }

bool is_lake_scan(const duckdb::LogicalGet& get) {
  constexpr std::array kNames{"delta_scan", "ducklake_scan", "iceberg_scan"};
  return std::ranges::count(kNames, get.function.name) > 0 && get.function.get_multi_file_reader &&
         get.bind_data && is_exactly<MultiFileBindData>(*get.bind_data);
}

std::string name_of_lake(const duckdb::LogicalGet& get) {
  if (const auto table = get.GetTable()) return table->catalog.GetName() + "." + table->name;
  if (get.parameters.empty()) return get.function.name;
  std::string path = get.parameters[0].ToString();
  while (path.ends_with('/')) path.pop_back();
  return last_part(path);
}

duckdb::unique_ptr<duckdb::LogicalGet> copy_scan(const duckdb::LogicalGet& get) {
  return bound_as(get, make_uniq<MultiFileBindData>());
}

duckdb::unique_ptr<duckdb::LogicalGet> scan_of_files(const duckdb::LogicalGet& get,
                                                     std::set<size_t> files) {
  auto some = make_uniq<SomeFiles>();
  some->files = std::move(files);
  some->begin = get.function.init_global;
  auto own = bound_as(get, std::move(some));
  own->function.init_global = begin_some_files;
  return own;
}

duckdb::unique_ptr<MultiFileGlobalState> begin_scan(ClientContext& context,
                                                    const duckdb::LogicalGet& get) {
  TableFunctionInitInput input(get.bind_data.get(), get.GetColumnIds(), get.projection_ids,
                               nullptr);
  return duckdb::unique_ptr_cast<duckdb::GlobalTableFunctionState, MultiFileGlobalState>(
      get.function.init_global(context, input));
}

bool has_rows(ClientContext& context, const duckdb::LogicalGet& get) {
  auto filters = filters_by_position(get, {});
  TableFunctionInitInput input(get.bind_data.get(), get.GetColumnIds(), get.projection_ids,
                               &filters);
  const auto global = get.function.init_global(context, input);
  duckdb::ThreadContext thread(context);
  duckdb::ExecutionContext execution(context, thread, nullptr);
  const auto local = get.function.init_local(execution, input, global.get());
  duckdb::TableFunctionInput scan(get.bind_data.get(), local.get(), global.get());
  scan.results_execution_mode = duckdb::AsyncResultsExecutionMode::SYNCHRONOUS;
  DataChunk rows;
  rows.Initialize(context, get.types);
  get.function.function(context, scan, rows);
  return rows.size() > 0;
}

}  // namespace scoter
