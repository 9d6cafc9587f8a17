// Every scan of a head finds its files through its connection's file system. So this one place
// gives each query a folder's old rows or its new ones, whichever function reads them.
#pragma once

#include "sources/files/read/listing.hpp"

namespace scoter {

/// A connection that isn't new may be running a query, so this begins with its next one.
void guard_folders(ClientContext& context, bool is_new);

/// Throws if a commit has replaced the file since a pattern matched it.
void require_as_listed(const duckdb::OpenFileInfo& file);

/// Whether files that an earlier query listed are still the same. If so, commits treat this query
/// as if it had listed them.
bool adopt_listing(ClientContext& context, const ListedFiles& files);

/// The query has read all its files, so its own commit needn't wait for it.
void stop_reading(ClientContext& context);

}  // namespace scoter
