#pragma once

#include "sources/files/read/split.hpp"

namespace scoter {

/// The files of a lake's scan, after its pruning.
struct LakeListing {
  duckdb::vector<duckdb::OpenFileInfo> files;
  /// One for each of those, with its place as the index.
  std::vector<Split> splits;
  /// Why the head reads a file, by its place.
  std::map<size_t, std::string> on_head;

  /// Asks a store about a few files at most.
  LakeListing(ClientContext& context, const duckdb::LogicalGet& get);

  /// Those that workers may read.
  std::vector<Split> shared() const;
};

constexpr const char* kInlined = "inlined rows";

/// Up to `most` numbers below `count`, evenly apart, with the first and the last.
std::vector<size_t> sample_of(size_t count, size_t most);

}  // namespace scoter
