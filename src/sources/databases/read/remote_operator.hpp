#pragma once

#include "sources/databases/read/remote.hpp"

namespace scoter {

struct RemoteReading {
  RemoteQuery query;
  /// If set, the operator gets a child with keys, and asks this for a query with them.
  std::shared_ptr<const Remote> keyed;
  bool is_sorted = false;
  std::shared_ptr<Meter> meter;
};

/// DuckDB's operator that gives the rows of a statement as they arrive.
OwnedOperator read_operator(ClientContext& context, RemoteReading reading, idx_t table_index);

}  // namespace scoter
