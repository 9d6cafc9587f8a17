#include "sources/files/formats/parquet_binding.hpp"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <filesystem>
#include <parquet_multi_file_info.hpp>

#include "sources/files/read/file_cache.hpp"
#include "sources/files/read/file_format.hpp"

namespace scoter {
namespace {

// A smaller one is parsed in well under a millisecond, so a query's first file isn't worth keeping.
constexpr idx_t kLeastKeptFooterBytes = 16'384;

// Each database may have its own copy of DuckDB's code.
struct ParquetBinding final : duckdb::ObjectCacheEntry {
  ParquetBinding(duckdb::table_function_bind_t own, bool (*wanted)(ClientContext&))
      : bind(own), is_wanted(wanted) {}

  static std::string ObjectType() { return "scoter_parquet_binding"; }
  std::string GetObjectType() override { return ObjectType(); }
  duckdb::optional_idx GetEstimatedCacheMemory() const override { return {}; }  // never evicted

  duckdb::table_function_bind_t bind;
  bool (*is_wanted)(ClientContext&);
};

class KnownReader final : public duckdb::ParquetReader {
 public:
  KnownReader(ClientContext& context, const duckdb::OpenFileInfo& own,
              const duckdb::ParquetOptions& options, duckdb::shared_ptr<CachedFooter> known)
      : ParquetReader(context, own, options, known->footer), known_(std::move(known)) {}

  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(ClientContext& context,
                                                           const std::string& name) override {
    const auto column = std::ranges::find(columns, name, &duckdb::MultiFileColumnDefinition::name);
    if (column == columns.end()) return nullptr;
    const std::scoped_lock lock(known_->mutex);
    const std::tuple key(name, column->type.ToString(), parquet_options.can_have_nan);
    if (!known_->statistics.contains(key))
      known_->statistics[key] = ParquetReader::GetStatistics(context, name);
    const auto& statistics = known_->statistics[key];
    return statistics ? statistics->ToUnique() : nullptr;
  }

 private:
  duckdb::shared_ptr<CachedFooter> known_;
};

class RememberingOpener final : public duckdb::MultiFileReader {
 public:
  using MultiFileReader::CreateReader;
  duckdb::shared_ptr<duckdb::BaseFileReader> CreateReader(
      ClientContext& context, const duckdb::OpenFileInfo& file,
      duckdb::BaseFileReaderOptions& options, const duckdb::MultiFileOptions& file_options,
      duckdb::MultiFileReaderInterface& interface) override {
    const auto& own_options = options.Cast<duckdb::ParquetFileReaderOptions>().options;
    const auto split = version_to_keep(context, file.path);
    if (!split || own_options.encryption_config || file_options.union_by_name)
      return interface.CreateReader(context, file, options, file_options);
    if (auto known = cached_footer(context, *split)) {
      auto reader = duckdb::make_shared_ptr<KnownReader>(context, file, own_options, known);
      if (known->footer->IsValid(reader->GetHandle())) return reader;
    }
    if (!is_url(file.path)) drop_stale_bytes(context, {.path = file.path});
    auto reader = interface.CreateReader(context, file, options, file_options);
    auto& parquet = reader->Cast<duckdb::ParquetReader>();
    if (parquet.metadata->footer_size >= kLeastKeptFooterBytes &&
        (!is_url(file.path) ||
         (parquet.GetHandle().Validate() && !parquet.GetHandle().GetVersionTag().empty())))
      cache_footer(context, *split, parquet.metadata);
    return reader;
  }

 private:
  // A store's tag is compared when the file is opened, which saves a request.
  static std::optional<Split> version_to_keep(ClientContext& context, const std::string& name) {
    if (is_url(name)) return Split{.path = name};
    const std::string path =
        std::filesystem::absolute(duckdb::FileSystem::GetFileSystem(context).ExpandPath(name));
    const auto version = version_of(context, path);
    return version ? std::optional(Split{.path = path, .version = *version}) : std::nullopt;
  }
};

duckdb::unique_ptr<duckdb::FunctionData> bind_remembering(ClientContext& context,
                                                          duckdb::TableFunctionBindInput& input,
                                                          Types& types,
                                                          duckdb::vector<std::string>& names) {
  const auto binding =
      context.db->GetObjectCache().Get<ParquetBinding>(ParquetBinding::ObjectType());
  // A table format brings its own reader.
  if (input.table_function.get_multi_file_reader || !binding->is_wanted(context) ||
      !may_keep_footers(context))
    return binding->bind(context, input, types, names);
  input.table_function.get_multi_file_reader =
      [](const duckdb::TableFunction&) -> duckdb::unique_ptr<duckdb::MultiFileReader> {
    return make_uniq<RememberingOpener>();
  };
  auto bound = binding->bind(context, input, types, names);
  input.table_function.get_multi_file_reader = nullptr;
  bound->Cast<MultiFileBindData>().multi_file_reader =
      duckdb::MultiFileReader::Create(input.table_function);
  return bound;
}

}  // namespace

void keep_footers_for_binding(duckdb::ExtensionLoader& loader, bool (*is_wanted)(ClientContext&)) {
  for (const char* name : {"read_parquet", "parquet_scan"}) {
    auto entry = loader.TryGetTableFunction(name);
    if (!entry) continue;
    for (auto& function : entry->Cast<duckdb::TableFunctionCatalogEntry>().functions.functions) {
      const auto binding =
          loader.GetDatabaseInstance().GetObjectCache().GetOrCreate<ParquetBinding>(
              ParquetBinding::ObjectType(), function.bind, is_wanted);
      if (function.bind == binding->bind) function.bind = bind_remembering;
    }
  }
}

}  // namespace scoter
