#include "execution/mappers/pieces.hpp"

namespace scoter {

using duckdb::FlatVector;

Pieces::Pieces(DataChunk& edges) {
  const auto* cuts = FlatVector::GetData<int32_t>(edges.data[PieceColumns::kCut]);
  const auto* ranges = FlatVector::GetData<int32_t>(edges.data[PieceColumns::kRange]);
  const auto* numbers = FlatVector::GetData<int64_t>(edges.data[PieceColumns::kRow]);
  std::map<std::pair<int32_t, int32_t>, Piece> found;
  for (idx_t row = 0; row < edges.size(); ++row)
    found[{cuts[row], ranges[row]}].edges[numbers[row]] = row;
  std::map<int32_t, int64_t> totals;
  for (auto& [key, piece] : found) {
    piece.cut = key.first;
    piece.rows = piece.edges.rbegin()->first;
    piece.rows_before = std::exchange(totals[piece.cut], totals[piece.cut] + piece.rows);
    numbers_[key] = static_cast<duckdb::sel_t>(pieces_.size());
    pieces_.push_back(std::move(piece));
  }
  for (Piece& piece : pieces_) piece.all_rows = totals[piece.cut];
}

std::vector<duckdb::sel_t> Pieces::find(Vector& cuts, Vector& ranges, idx_t count) const {
  const auto* cut = FlatVector::GetData<int32_t>(cuts);
  const auto* range = FlatVector::GetData<int32_t>(ranges);
  std::vector<duckdb::sel_t> found(count, kNone);
  for (idx_t row = 0; row < count; ++row) {
    if (cut[row] < 0) continue;
    const bool goes_on = row > 0 && cut[row] == cut[row - 1] && range[row] == range[row - 1];
    found[row] = goes_on ? found[row - 1] : numbers_.at({cut[row], range[row]});
  }
  return found;
}

}  // namespace scoter
