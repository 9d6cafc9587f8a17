// Listings that show a folder as it was before a commit or after it, and never in between.
#pragma once

#include "sources/files/commit/disk_readers.hpp"
#include "sources/files/read/listing.hpp"

namespace scoter {

/// DuckDB lists lazily and sorts what it has so far, so the order of a scan depends on these.
using Batches = std::vector<ListedFiles>;
using List = std::function<Batches()>;

/// Files that a pattern matched carry a stamp, by which `is_as_listed` knows them again.
Batches list_whole_on_disk(ClientContext& context, Pins& pins, const std::string& pattern,
                           const List& list);

/// httpfs itself compares each file's tag with the listed one.
Batches list_whole_in_s3(ClientContext& context, const std::string& pattern, const List& list);

/// False if another file has taken the place of a stamped one.
bool is_as_listed(const duckdb::OpenFileInfo& file);

/// The absolute folder before a pattern's first wildcard, and those around it.
std::vector<std::string> folders_around(ClientContext& context, const std::string& pattern);

}  // namespace scoter
