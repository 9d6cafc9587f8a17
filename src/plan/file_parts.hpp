// The rows in which a task gives the part of a file that it has encoded.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

struct PartColumns {
  /// In a part's first row, the count of the rows that it holds. NULL in the others.
  static constexpr size_t kRows = 0;
  /// In the first row, a Parquet file's footer or nothing. In the others, its next bytes.
  static constexpr size_t kBytes = 1;

  static Types types() { return {LogicalTypeId::BIGINT, LogicalTypeId::BLOB}; }
};

}  // namespace scoter
