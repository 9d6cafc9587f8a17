#include "sources/files/write/same_columns.hpp"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/common/hive_partitioning.hpp>

#include "base/text.hpp"
#include "sources/files/read/listing.hpp"

namespace scoter {
namespace {

using Schema = std::map<std::string, LogicalType>;

Schema columns_of(ClientContext& context, const std::string& file) {
  const auto function = duckdb::Catalog::GetEntry<duckdb::TableFunctionCatalogEntry>(
                            context, SYSTEM_CATALOG, DEFAULT_SCHEMA, "read_parquet")
                            .functions.GetFunctionByOffset(0);
  const auto get = bind_files(*duckdb::Binder::CreateBinder(context), function, file,
                              {{"hive_partitioning", Value::BOOLEAN(false)}}, {file});
  Schema schema;
  for (size_t i = 0; i < get->names.size(); ++i)
    schema[duckdb::StringUtil::Lower(get->names[i])] = get->returned_types[i];
  return schema;
}

std::string keys_of(const std::string& name) {
  return duckdb::StringUtil::Lower(
      join(std::views::keys(duckdb::HivePartitioning::Parse(name)), ", "));
}

}  // namespace

void require_same_columns(ClientContext& context, const std::string& old_file,
                          const std::string& new_file, bool is_strict) {
  Schema old;
  try {
    old = columns_of(context, old_file);
  } catch (const std::exception&) {
    return;  // encrypted, or not this writer's to read: then it isn't read with the new ones either
  }
  const auto fail = [&](const std::string& difference) {
    throw duckdb::InvalidInputException(
        "The new rows wouldn't read back beside \"%s\": %s. Give them the same columns, or "
        "overwrite the whole folder",
        old_file, difference);
  };
  for (const auto& [name, type] : columns_of(context, new_file)) {
    const auto found = old.extract(name);
    if (found.empty()) {
      if (is_strict) fail(std::format("it has no column \"{}\"", name));
      continue;
    }
    const LogicalType& had = found.mapped();
    // A cast between integers fails if it would change a value.
    if (had != type && (is_strict || !had.IsIntegral() || !type.IsIntegral()))
      fail(std::format("its column \"{}\" is {}, not {}", name, had.ToString(), type.ToString()));
  }
  if (is_strict && !old.empty()) fail(std::format("they lack \"{}\"", old.begin()->first));
}

void require_same_keys(const std::string& folder, const std::string& old_name,
                       const std::string& new_name) {
  if (keys_of(old_name) == keys_of(new_name)) return;
  throw duckdb::InvalidInputException(
      "The files in \"%s\" are partitioned by (%s), and the new ones by (%s). Use the same keys, "
      "or overwrite the whole folder",
      folder, keys_of(old_name), keys_of(new_name));
}

}  // namespace scoter
