#pragma once

#include "session/relation.hpp"

namespace scoter {

/// `scoter_frame(key)` stands for a relation in SQL. Once a statement is bound, the relation's plan
/// takes its place, so DuckDB optimizes a chain of frames as one query.
void register_frame_scan(duckdb::ExtensionLoader& loader);

/// A call of it.
duckdb::unique_ptr<duckdb::TableRef> frame_scan(const std::string& key);

/// The relation that a scan stands for, or null.
std::shared_ptr<const Relation> relation_of(const duckdb::LogicalGet& get);

/// If that is persisted now, the scan stands for its stored rows from here on.
void read_persisted_rows(duckdb::LogicalGet& get);

}  // namespace scoter
