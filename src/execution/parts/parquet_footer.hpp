#pragma once

#include <parquet_types.h>

#include "scoter/duckdb.hpp"

namespace scoter {

/// The footer of a Parquet file that holds the row groups of several others, with one schema.
class JoinedFooter {
 public:
  /// Takes the footer of a file whose bytes now lie so much further on.
  void add(std::string_view footer, int64_t shift);
  /// With its length after it.
  std::string bytes() const;

 private:
  std::optional<duckdb_parquet::FileMetaData> all_;
};

}  // namespace scoter
