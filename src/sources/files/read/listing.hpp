// Binds a scan again without listing its files again.
#pragma once

#include <duckdb/common/open_file_info.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {

using ListedFiles = duckdb::vector<duckdb::OpenFileInfo>;

/// The files of `format` that paths, patterns and folders name. Throws if one names none.
ListedFiles list_paths(ClientContext& context, const std::string& format,
                       const std::vector<std::string>& paths);

/// Binds a scan of Parquet, CSV or JSON. If there are `known` files it takes those for `paths`,
/// without looking.
duckdb::unique_ptr<duckdb::LogicalGet> bind_files(duckdb::Binder& binder,
                                                  const duckdb::TableFunction& function,
                                                  const Value& paths,
                                                  duckdb::named_parameter_map_t options,
                                                  const ListedFiles& known);

}  // namespace scoter
