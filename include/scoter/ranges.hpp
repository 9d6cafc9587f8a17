// For rules that share out a sort, a window or a quantile: what the operators AssignRanges, Carry
// and PickQuantiles can do. Like those, it may change in any version.
#pragma once

#include "scoter/placement.hpp"

namespace scoter {

/// The same rows without the gather that `sort_in_ranges` has put over them, or else null.
Plan as_sorted_ranges(const Plan& node);

using WindowCall = duckdb::BoundWindowExpression;

/// How a function's value in the partition follows from that in the piece.
struct Mending {
  enum class Kind : uint8_t {
    position,  // row_number and rank: add the rows of earlier pieces
    dense_rank,
    percent_rank,
    cume_dist,
    ntile,
    state,  // an aggregate from the start or to the end: merge the states of other pieces
    pick,   // first_value or last_value of such a frame
    patch,  // it sees a few rows, so those near an edge are computed again, beside their neighbours
  };

  Kind kind = Kind::position;
  bool needs_ties = false;  // in one piece
  bool sees_start = false;  // of the partition
  bool sees_end = false;
  bool is_whole_at_last_row = true;  // whether that row's frame is all of the piece
  uint64_t reach = 0;                // of a patch, in rows
  int64_t tiles = 0;
};

/// Nothing if all rows of a partition must meet.
std::optional<Mending> how_to_mend(const Expression& function);

/// The columns that follow a Carry's own in its first input, and that begin its second. Then comes
/// one for each function: in the first its value in the piece, and in the second a row's patch, or
/// the last row's value for the whole piece.
struct PieceColumns {
  static constexpr size_t kRange = 0;
  static constexpr size_t kCut = 1;
  static constexpr size_t kRow = 2;  // from 1
  static constexpr size_t kRows = 3;
  static constexpr size_t kCount = 4;
};

/// Whether the frame is all of the partition.
bool sees_all(const WindowCall& call);
/// The aggregate of a window function, over its whole input.
Expr as_aggregate(const Expression& function);

/// Where an aggregate's quantiles lie among the ascending values, from 0 to 1. None if it is
/// neither median, quantile_cont nor quantile_disc.
std::vector<double> fractions_of(const Expression& aggregate);

/// Whether it is an approximation whose states merge.
bool has_sketch(const Expression& aggregate);
/// As `can_run_in_steps`, if approximations may come out a little differently.
bool can_run_in_steps_with_sketches(const Aggregate& aggregate);

}  // namespace scoter
