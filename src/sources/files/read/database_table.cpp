#include "sources/files/read/database_table.hpp"

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/function/table/table_scan.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/parsed_data/attach_info.hpp>
#include <duckdb/storage/data_table.hpp>
#include <duckdb/storage/storage_manager.hpp>
#include <filesystem>

#include "base/archive.hpp"
#include "base/random_name.hpp"
#include "sources/files/read/outline.hpp"
#include "sources/files/read/row_group_scan.hpp"

namespace scoter {
namespace {

// About what a value takes once it is compressed.
constexpr uint64_t kStoredValueBytes = 4;

struct StoredTable {
  Split file;
  std::string schema;
  std::string name;
  uint64_t rows = 0;
  uint64_t group_rows = 1;
  ScanShape shape;
};

// Until the task's transaction is rolled back.
duckdb::TableCatalogEntry& attach(ClientContext& context, const StoredTable& table) {
  duckdb::AttachInfo info;
  info.path = planned_file(context, table.file).path;
  info.name = "scoter_" + random_name();
  duckdb::AttachOptions options({{"type", Value("duckdb")}}, duckdb::AccessMode::READ_ONLY);
  const auto attached =
      duckdb::DatabaseManager::Get(context).AttachDatabase(context, info, options);
  planned_file(context, table.file);
  return attached->GetCatalog().GetEntry<duckdb::TableCatalogEntry>(context, table.schema,
                                                                    table.name);
}

class DatabaseTable final : public Table {
 public:
  DatabaseTable(StoredTable table, Outline outline, uint64_t bytes, IndexRange rows)
      : table_(std::move(table)), outline_(std::move(outline)), bytes_(bytes), rows_(rows) {}

  std::string describe() const override {
    return outline_.describe(std::format(
        "{} in {}", table_.name, std::filesystem::path(table_.file.path).filename().string()));
  }
  std::vector<std::string> column_names() const override { return outline_.column_names; }
  Types types() const override { return outline_.types; }
  uint64_t bytes() const override { return bytes_; }
  bool is_filtered() const override { return !outline_.filters.empty(); }
  bool repeats() const override { return true; }
  std::optional<size_t> most_splits() const override { return groups(); }

  std::string format() const override { return kDatabaseFormat; }
  std::string encode_shared() const override { return encode(table_, outline_.types); }

  std::string encode_split(size_t task, size_t tasks) const override {
    const auto [first, last] = IndexRange::part(task, tasks, groups());
    return encode(IndexRange{std::min(first * table_.group_rows, table_.rows),
                             std::min(last * table_.group_rows, table_.rows)});
  }

  OwnedOperator lower(ClientContext& context, idx_t table_index,
                      std::shared_ptr<Meter> meter) const override {
    auto& entry = attach(context, table_);
    const ScanShape& shape = table_.shape;
    duckdb::unique_ptr<duckdb::FunctionData> bound;
    auto function = entry.GetScanFunction(context, bound);
    auto get = make_uniq<duckdb::LogicalGet>(table_index, std::move(function), std::move(bound),
                                             shape.types, shape.names, entry.GetVirtualColumns());
    shape.apply_to(*get, context);
    keep_row_groups(*get, rows_);
    meter->rows_scanned += rows_.size();
    return get;
  }

 private:
  size_t groups() const { return (table_.rows + table_.group_rows - 1) / table_.group_rows; }

  StoredTable table_;
  Outline outline_;
  uint64_t bytes_;
  IndexRange rows_;
};

// After a new file has been moved to its path, the head still reads the old one.
bool is_open_here(const std::string& path) {
  std::error_code ignored;
  return std::ranges::any_of(std::filesystem::directory_iterator("/proc/self/fd", ignored),
                             [&](const std::filesystem::directory_entry& open) {
                               return std::filesystem::equivalent(open, path, ignored);
                             });
}

std::string why_only_the_head_reads(const duckdb::LogicalGet& get,
                                    duckdb::TableCatalogEntry& table) {
  auto& database = table.ParentCatalog().GetAttached();
  if (!table.IsDuckTable() || get.function.name != "seq_scan" ||
      database.GetStorageManager().InMemory())
    return "the table lives in the head";
  auto& storage = database.GetStorageManager();
  if (!database.IsReadOnly()) return "its database isn't attached READ_ONLY";
  if (storage.IsEncrypted()) return "keys don't leave the head";
  if (is_url(storage.GetDBPath())) return "its database lies at a URL";
  std::error_code ignored;
  if (std::filesystem::exists(storage.GetWALPath(), ignored))
    return "its database has changes that wait for a CHECKPOINT";
  if (table.GetStorage().HasIndexes() && !get.table_filters.filters.empty())
    return "an index may serve its filter";
  if (get.extra_info.sample_options ||
      get.bind_data->Cast<duckdb::TableScanBindData>().order_options)
    return "DuckDB reads only some of its row groups";
  return is_open_here(storage.GetDBPath()) ? "" : "its database's file has been replaced";
}

}  // namespace

ScanVerdict examine_database_table(ClientContext& context, duckdb::LogicalGet& get) {
  auto& entry = *get.GetTable();
  if (auto reason = why_only_the_head_reads(get, entry); !reason.empty())
    return {.head_reason = std::move(reason)};
  const std::string path = std::filesystem::absolute(
      entry.ParentCatalog().GetAttached().GetStorageManager().GetDBPath());
  const StoredTable table{.file = {.name = path,
                                   .path = path,
                                   .version = version_of(context, path).value_or(FileVersion())},
                          .schema = entry.ParentSchema().name,
                          .name = entry.name,
                          .rows = entry.GetStorage().GetTotalRows(),
                          .group_rows = entry.GetStorage().GetRowGroupSize()};
  if (table.rows <= table.group_rows) return {.head_reason = "the table is one row group"};
  const uint64_t bytes = table.rows * get.returned_types.size() * kStoredValueBytes;
  return {.table =
              [&get, table, bytes](const std::set<idx_t>& unfiltered) {
                StoredTable own = table;
                own.shape = ScanShape::of(get, unfiltered);
                Outline outline = Outline::of(get, own.shape, unfiltered);
                return std::make_shared<DatabaseTable>(std::move(own), std::move(outline), bytes,
                                                       IndexRange{0, table.rows});
              },
          .bytes = bytes,
          .if_workers_see = local_file(table.file),
          .is_database = true};
}

std::shared_ptr<const Table> decode_database_split(std::string_view shared,
                                                   std::string_view split) {
  Decoder in(shared);
  auto table = in.read<StoredTable>();
  return std::make_shared<DatabaseTable>(std::move(table), Outline{in.read<Types>()}, 0,
                                         decode<IndexRange>(split));
}

}  // namespace scoter
