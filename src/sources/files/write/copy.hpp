#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// What a COPY's own options can't say.
struct CopyStyle {
  bool has_workers = false;
  bool is_frame = false;  // for which OVERWRITE_OR_IGNORE replaces whole partitions
};

/// If `op` is a COPY to a file or a folder on disk, or to a folder in S3, makes it a plan with the
/// same result that writes through a sink.
void write_through_sink(ClientContext& context, OwnedOperator& op, CopyStyle style);

/// Gives a new connection the settings or credentials that it needs to reach the files.
using Prepare = std::function<void(ClientContext&)>;

/// Removes what one attempt has staged, if it can. Its query has failed, so this has its own.
void discard_staged(duckdb::DatabaseInstance& database, const std::string& path,
                    const Prepare& prepare) noexcept;

}  // namespace scoter
