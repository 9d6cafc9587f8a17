// Keeps DuckDB's spill files in a `SpillFolder`, where no other process, user or query meets them.
//
// A file system redirects them, so that holds wherever `temp_directory` points.
#pragma once

#include "cluster/worker/spill_folder.hpp"

namespace scoter {

/// For a head. The folder is made at the first spill: inside `temp_directory`, whenever that was
/// set, or else beside DuckDB's default one.
void spill_privately(duckdb::DatabaseInstance& head);

/// For a database whose `temp_directory` is `folder`, which others of this process may share.
void spill_into(duckdb::DatabaseInstance& database, std::shared_ptr<SpillFolder> folder);

}  // namespace scoter
