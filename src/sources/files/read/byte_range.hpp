// A part of a text file, which DuckDB's readers take for a whole one.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Takes the next piece of a file, which ends with a line break or holds none, and says whether a
/// record certainly ends there.
using EndsRecord = std::function<bool(std::string_view piece)>;

/// Where the first record after `from` starts that may also start a file, or else the file's size.
/// The tasks on both sides of a cut ask this, so they agree without a word.
uint64_t next_record(ClientContext& context, duckdb::FileHandle& file, uint64_t from,
                     const EndsRecord& ends_record);

/// A file that shows only these bytes, to a connection that has called `show_byte_ranges`.
duckdb::OpenFileInfo only_bytes(const duckdb::OpenFileInfo& file, uint64_t from, uint64_t to);

void show_byte_ranges(ClientContext& context);

/// Throws unless a reader of `only_bytes` has found the size that it should.
void require_range(uint64_t size, uint64_t from, uint64_t to);

}  // namespace scoter
