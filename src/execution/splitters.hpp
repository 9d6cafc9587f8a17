// The bounds between the ranges of a sort, as DuckDB's sort keys, and the sample that they come
// from.
#pragma once

#include "plan/stages.hpp"

namespace scoter {

/// Among rows with an equal key, those of earlier tasks come first. So even ties can be cut.
struct Splitter {
  std::string key;
  double position = 0;           // of its task among those of its stage, from 0 to 1
  uint32_t partition_bytes = 0;  // that begin the key. 0 if it can't cut a partition

  static Splitter of(DataChunk& rows, idx_t row, const Sampling& sampling, double position);
};

class Sample {
 public:
  /// Takes those of one task, which stand for so many rows.
  void add(std::vector<Splitter> keys, uint64_t rows);
  /// The first row of each range but the first.
  std::vector<Splitter> splitters(size_t ranges) &&;

 private:
  std::vector<std::pair<Splitter, double>> weighted_;
  double rows_ = 0;
};

}  // namespace scoter
