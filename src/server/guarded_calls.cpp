#include "server/guarded_calls.hpp"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/database_manager.hpp>

#include "base/guarded_files.hpp"
#include "server/rights.hpp"
#include "session/connection_snapshot.hpp"
#include "sources/databases/statements/passed.hpp"
#include "sources/datasets/dataset_scan.hpp"

namespace scoter {
namespace {

using duckdb::TableFunction;
using duckdb::TableFunctionBindInput;

// A table function may change something without telling DuckDB, so readers get only known ones.
constexpr std::array kReadingStarts{"read_", "duckdb_", "pragma_", "parquet_", "scoter_", "test_"};
constexpr std::array kReadingFunctions{"range",
                                       "generate_series",
                                       "unnest",
                                       "repeat",
                                       "repeat_row",
                                       "glob",
                                       "sniff_csv",
                                       "summary",
                                       "json_each",
                                       "json_tree",
                                       "pg_timezone_names",
                                       "icu_calendar_names",
                                       "delta_scan",
                                       "delta_list_files",
                                       "iceberg_scan",
                                       "iceberg_metadata",
                                       "iceberg_snapshots",
                                       "iceberg_column_stats",
                                       "iceberg_partition_stats",
                                       "iceberg_table_properties",
                                       "ducklake_scan",
                                       "ducklake_snapshots",
                                       "ducklake_current_snapshot",
                                       "ducklake_list_files",
                                       "ducklake_table_info",
                                       "ducklake_table_insertions",
                                       "ducklake_table_deletions",
                                       "ducklake_options",
                                       "ducklake_settings",
                                       "ducklake_last_committed_snapshot",
                                       "query",
                                       "query_table"};
// They show files or tables, and no column says whose.
constexpr std::array kPeekingFunctions{"duckdb_external_file_cache", "sql_auto_complete"};

// These read files past the connection's own file system.
constexpr std::array kDeltaFunctions{"delta_scan", "delta_list_files", "delta_domain_metadata"};
constexpr const char* kAddingFunction = "ducklake_add_data_files";

bool only_reads(const TableFunction& function) {
  const std::string& name = function.name;
  return reads_a_dataset(function) || std::ranges::count(kReadingFunctions, name) > 0 ||
         std::ranges::any_of(kReadingStarts,
                             [&](const char* start) { return name.starts_with(start); });
}

bool needs_guard(const TableFunction& function) {
  return !only_reads(function) || function.name == kPassingFunction ||
         std::ranges::count(kPeekingFunctions, function.name) > 0 ||
         std::ranges::count(kDeltaFunctions, function.name) > 0;
}

// A lake's extension writes and deletes files for it, past the connection's own file system.
void check_checkpoint(ClientContext& context, const User& user,
                      const TableFunctionBindInput& call) {
  const std::string name = call.inputs.empty()
                               ? duckdb::DatabaseManager::GetDefaultDatabase(context)
                               : call.inputs[0].ToString();
  auto catalog = duckdb::Catalog::GetCatalogEntry(context, name);
  const auto* files = GuardedFiles::of(context);
  if (!catalog || !files || catalog->IsDuckCatalog()) return;
  const bool is_delta = catalog->GetCatalogType() == "delta";
  if (is_delta) files->require_write(catalog->GetDBPath());
  if (catalog->GetAttached().IsReadOnly() || (!is_delta && user.rights.writable_folders))
    deny(user, std::format("run CHECKPOINT on \"{}\"", name));
}

void check_call(ClientContext& context, const TableFunctionBindInput& call) {
  const auto user = user_of(context);
  if (!user) return;
  const Rights& rights = user->rights;
  const std::string& name = call.table_function.name;
  // A statement in the source's own SQL can do all that its login can.
  if (name == kPassingFunction) require_source(*user, call.inputs[0].ToString(), "pass SQL to");
  if (name == "checkpoint") check_checkpoint(context, *user, call);
  if (const auto* files = GuardedFiles::of(context);
      files && std::ranges::count(kDeltaFunctions, name) > 0)
    files->require_read(call.inputs.at(0).ToString());
  if ((rights.role == Rights::Role::read && !only_reads(call.table_function)) ||
      (rights.folders && name == kAddingFunction) ||
      ((rights.catalogs || rights.folders) && std::ranges::count(kPeekingFunctions, name) > 0))
    deny(*user, "call " + name);
}

// DuckDB's callbacks hold no state, so the guard finds the real one by the function's signature.
class Unguarded {
 public:
  static void add(const TableFunction& function) {
    const std::scoped_lock lock(all().mutex_);
    all().binders_[key_of(function)] = {function.bind, function.bind_replace,
                                        function.bind_operator};
  }

  template <class Binder>
  static Binder checked(ClientContext& context, const TableFunctionBindInput& call) {
    check_call(context, call);
    const std::scoped_lock lock(all().mutex_);
    return std::get<Binder>(all().binders_.at(key_of(call.table_function)));
  }

 private:
  static Unguarded& all() {
    static Unguarded own;
    return own;
  }
  static std::string key_of(const TableFunction& function) {
    return duckdb::Function::CallToString("", "", function.name, function.arguments);
  }

  std::mutex mutex_;
  std::map<std::string,
           std::tuple<duckdb::table_function_bind_t, duckdb::table_function_bind_replace_t,
                      duckdb::table_function_bind_operator_t>>
      binders_;
};

template <class Result, class... Rest>
void guard(Result (*&binder)(ClientContext&, TableFunctionBindInput&, Rest...)) {
  using Binder = std::remove_reference_t<decltype(binder)>;
  if (!binder) return;
  binder = [](ClientContext& context, TableFunctionBindInput& call, Rest... rest) {
    return Unguarded::checked<Binder>(context, call)(context, call, rest...);
  };
}

}  // namespace

void guard_table_functions(ClientContext& context) {
  const ReadingTransaction reading(context);
  const auto visit = [](duckdb::CatalogEntry& entry) {
    if (entry.type != duckdb::CatalogType::TABLE_FUNCTION_ENTRY) return;
    for (auto& function : entry.Cast<duckdb::TableFunctionCatalogEntry>().functions.functions) {
      if (!needs_guard(function)) continue;
      Unguarded::add(function);
      guard(function.bind);
      guard(function.bind_replace);
      guard(function.bind_operator);
    }
  };
  duckdb::Catalog::GetSystemCatalog(context)
      .GetSchema(context, DEFAULT_SCHEMA)
      .Scan(duckdb::CatalogType::TABLE_FUNCTION_ENTRY, visit);
}

}  // namespace scoter
