// What the rows from the edges of pieces tell: which pieces each partition has, and their sizes.
#pragma once

#include "plan/window_pieces.hpp"

namespace scoter {

struct Piece {
  int32_t cut = 0;
  int64_t rows = 0;
  int64_t rows_before = 0;  // in its partition
  int64_t all_rows = 0;
  std::map<int64_t, idx_t> edges;  // for a row's number in the piece, its place in the table

  idx_t last_row() const { return edges.rbegin()->second; }
};

class Pieces {
 public:
  /// For the rows of a partition that no bound cuts.
  static constexpr duckdb::sel_t kNone = UINT32_MAX;

  explicit Pieces(DataChunk& edges);

  /// By partition, and in each in order.
  const std::vector<Piece>& all() const { return pieces_; }
  /// The piece of each row. The two vectors are flat.
  std::vector<duckdb::sel_t> find(Vector& cuts, Vector& ranges, idx_t count) const;

 private:
  std::vector<Piece> pieces_;
  std::map<std::pair<int32_t, int32_t>, duckdb::sel_t> numbers_;  // by cut and range
};

}  // namespace scoter
