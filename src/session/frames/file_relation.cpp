#include "session/frames/file_relation.hpp"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>

#include "sources/files/read/consistent_reads.hpp"
#include "sources/files/read/listing.hpp"

namespace scoter {
namespace {

duckdb::TableFunction function_named(ClientContext& context, const std::string& name) {
  return duckdb::Catalog::GetEntry<duckdb::TableFunctionCatalogEntry>(context, SYSTEM_CATALOG,
                                                                      DEFAULT_SCHEMA, name)
      .functions.GetFunctionByArguments(context, {LogicalType::LIST(LogicalTypeId::VARCHAR)});
}

}  // namespace

FileRelation::FileRelation(ClientContext& context, const std::string& function, Texts paths,
                           const Options& options)
    : function_(function_named(context, function)),
      paths_(std::move(paths)),
      options_(options.begin(), options.end()) {
  duckdb::QueryErrorContext nowhere;
  duckdb::Binder::BindNamedParameters(function_.named_parameters, options_, nowhere,
                                      function_.name);
  const auto get = bind(*duckdb::Binder::CreateBinder(context));
  stores_rejects_ = asks_for_rejects(options_);
  names_ = get->names;
  types_ = get->returned_types;
}

duckdb::unique_ptr<duckdb::LogicalGet> FileRelation::bind(duckdb::Binder& binder) const {
  std::unique_lock lock(mutex_);
  ListedFiles files = files_;
  lock.unlock();
  if (files.empty() || !adopt_listing(binder.context, files)) {
    files = list_paths(binder.context, function_.name.substr(function_.name.find('_') + 1), paths_);
    const std::scoped_lock again(mutex_);
    files_ = files;
  }
  const auto paths = Value::LIST(LogicalTypeId::VARCHAR, {paths_.begin(), paths_.end()});
  auto get = bind_files(binder, function_, paths, options_, files);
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
