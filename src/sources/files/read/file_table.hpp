#pragma once

#include "plan/duckdb_plan.hpp"

namespace scoter {

/// For each scan of a plan whose types are resolved: its table, or why only the head can read it.
ScanVerdicts examine_scans(ClientContext& context, LogicalOperator& root);

constexpr const char* kFilesFormat = "files";

/// The TableDecoder of files.
std::shared_ptr<const Table> decode_files_split(std::string_view shared, std::string_view split);

}  // namespace scoter
