#include "session/file_relation.hpp"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>

#include "plan/text.hpp"
#include "scan/listing.hpp"

namespace scoter {
namespace {

duckdb::TableFunction function_named(ClientContext& context, const std::string& name) {
  return duckdb::Catalog::GetEntry<duckdb::TableFunctionCatalogEntry>(context, SYSTEM_CATALOG,
                                                                      DEFAULT_SCHEMA, name)
      .functions.GetFunctionByArguments(context, {LogicalType::LIST(LogicalTypeId::VARCHAR)});
}

// DuckDB finds the files in a folder on disk by itself, but not in a store.
Value patterns_for(ClientContext& context, const std::string& function, const Texts& paths) {
  duckdb::vector<Value> patterns;
  for (const auto& path : paths) {
    const bool may_be_folder =
        is_url(path) && !path.starts_with("http") && path.find_first_of("*?[") == std::string::npos;
    const bool is_folder =
        may_be_folder &&
        (path.ends_with('/') ||
         (paths.size() == 1 && !duckdb::FileSystem::GetFileSystem(context).FileExists(path)));
    const auto files = std::format("{}**/*.{}", path.ends_with('/') ? "" : "/",
                                   function.substr(function.find('_') + 1));
    patterns.emplace_back(is_folder ? path + files : path);
  }
  return Value::LIST(LogicalTypeId::VARCHAR, std::move(patterns));
}

}  // namespace

FileRelation::FileRelation(ClientContext& context, const std::string& function, const Texts& paths,
                           const Options& options)
    : function_(function_named(context, function)),
      paths_(patterns_for(context, function, paths)),
      options_(options.begin(), options.end()) {
  duckdb::QueryErrorContext nowhere;
  duckdb::Binder::BindNamedParameters(function_.named_parameters, options_, nowhere,
                                      function_.name);
  const auto get = bind(*duckdb::Binder::CreateBinder(context));
  stores_rejects_ = asks_for_rejects(options_);
  names_ = get->names;
  types_ = get->returned_types;
  files_ = listed_files(*get);
}

duckdb::unique_ptr<duckdb::LogicalGet> FileRelation::bind(duckdb::Binder& binder) const {
  auto get = bind_files(binder, function_, paths_, options_, files_);
  for (idx_t column = 0; column < get->names.size(); ++column) get->AddColumnId(column);
  return get;
}

OwnedOperator FileRelation::instantiate(duckdb::Binder& binder) const {
  auto get = bind(binder);
  if (get->names != names_ || get->returned_types != types_)
    fail_for_other_columns("it now has " + duckdb::StringUtil::Join(get->names, ", "));
  return get;
}

}  // namespace scoter
