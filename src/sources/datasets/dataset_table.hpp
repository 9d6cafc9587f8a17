// A dataset as a Table, of which each task reads some splits.
#pragma once

#include "plan/duckdb_plan.hpp"
#include "plugins/registry.hpp"

namespace scoter {

constexpr const char* kDatasetFormat = "dataset";

/// For each scan of a dataset in a plan whose types are resolved.
ScanVerdicts examine_datasets(ClientContext& context, const LogicalOperator& root);

std::shared_ptr<const Table> decode_dataset_split(std::string_view shared, std::string_view split,
                                                  const Registry& registry);

}  // namespace scoter
