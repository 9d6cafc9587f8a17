#include <cmath>

#include "execution/mappers/mappers.hpp"
#include "execution/mappers/pieces.hpp"
#include "plan/aggregate_states.hpp"
#include "plan/aggregate_steps.hpp"

namespace scoter {
namespace {

using duckdb::sel_t;
using Kind = Mending::Kind;

// One function on one chunk. Its vectors are flat.
struct Chunk {
  std::span<const sel_t> pieces;
  const int64_t* numbers;  // of the rows in their pieces
  Vector& own;             // the function's values in those
  Vector& result;
};

using Mend = std::function<void(const Chunk&)>;

template <class T, class Formula>
Mend by_formula(const std::vector<Piece>& pieces, const Formula& formula) {
  return [&pieces, formula](const Chunk& chunk) {
    const auto* own = duckdb::FlatVector::GetData<T>(chunk.own);
    auto* result = duckdb::FlatVector::GetData<T>(chunk.result);
    for (size_t row = 0; row < chunk.pieces.size(); ++row) {
      const sel_t piece = chunk.pieces[row];
      result[row] =
          piece == Pieces::kNone ? own[row] : formula(pieces[piece], own[row], chunk.numbers[row]);
    }
  };
}

// The first tiles have one row more.
int64_t tile_of(int64_t place, int64_t rows, int64_t tiles) {
  const int64_t small = rows / tiles;
  const int64_t in_large_ones = (rows % tiles) * (small + 1);
  if (place < in_large_ones) return 1 + (place / (small + 1));
  return 1 + (rows % tiles) + ((place - in_large_ones) / small);
}

// `share` is a count of rows over those of the piece, less `fewer`.
double share_of_all(const Piece& piece, double share, int64_t fewer) {
  const int64_t count =
      piece.rows_before + std::llround(share * static_cast<double>(piece.rows - fewer));
  return count == 0 ? 0 : static_cast<double>(count) / static_cast<double>(piece.all_rows - fewer);
}

// For each piece, `add` of what all earlier ones of its partition tell, or all later ones.
template <class T, class Add>
std::vector<T> beside(const std::vector<Piece>& pieces, bool earlier, const T& nothing, Add add) {
  std::vector<T> sums(pieces.size(), nothing);
  for (size_t step = 1; step < pieces.size(); ++step) {
    const size_t own = earlier ? step : pieces.size() - 1 - step;
    const size_t neighbour = earlier ? own - 1 : own + 1;
    if (pieces[own].cut == pieces[neighbour].cut)
      sums[own] = add(sums[neighbour], pieces[neighbour].last_row());
  }
  return sums;
}

// Some rows take their value from a place in `told`.
template <class Place>
Mend by_replacing(Vector& told, const Place& place_for) {
  return [&told, place_for](const Chunk& chunk) {
    const idx_t rows = chunk.pieces.size();
    duckdb::SelectionVector places(rows);
    duckdb::SelectionVector shown(rows);
    idx_t place_count = 0;
    for (idx_t row = 0; row < rows; ++row) {
      const auto place = chunk.pieces[row] == Pieces::kNone ? std::nullopt : place_for(chunk, row);
      if (place && (place_count == 0 || places[place_count - 1] != *place))
        places.set_index(place_count++, *place);
      shown.set_index(row, place ? rows + place_count - 1 : row);
    }
    if (place_count == 0) {
      chunk.result.Reference(chunk.own);
      return;
    }
    Vector both(told.GetType(), rows + place_count);
    duckdb::VectorOperations::Copy(chunk.own, both, rows, 0, 0);
    duckdb::VectorOperations::Copy(told, both, places, place_count, 0, rows);
    chunk.result.Slice(both, shown, rows);
  };
}

Mend patching(const std::vector<Piece>& pieces, Vector& told, int64_t reach) {
  return by_replacing(told, [&pieces, reach](const Chunk& chunk, idx_t row) {
    const Piece& piece = pieces[chunk.pieces[row]];
    const int64_t number = chunk.numbers[row];
    const bool is_near_an_edge = number <= reach || number > piece.rows - reach;
    return is_near_an_edge ? std::optional(piece.edges.at(number)) : std::nullopt;
  });
}

// A value from the side that the function looks to comes first, then the row's own, and one from
// the other side only in place of a NULL that is ignored.
Mend picking(const std::vector<Piece>& pieces, Vector& told, const WindowCall& call,
             const Mending& mending) {
  using Place = std::optional<idx_t>;
  const bool wants_first = call.type == ExpressionType::WINDOW_FIRST_VALUE;
  const auto on_side = [&](bool earlier) {
    if (!(earlier ? mending.sees_start : mending.sees_end))
      return std::vector<Place>(pieces.size());
    return beside(pieces, earlier, Place(), [&](Place farther, idx_t nearer) {
      const bool counts = !call.ignore_nulls || !duckdb::FlatVector::IsNull(told, nearer);
      return counts && (!farther || earlier != wants_first) ? Place(nearer) : farther;
    });
  };
  return by_replacing(told, [first = on_side(wants_first), last = on_side(!wants_first),
                             ignores_nulls = call.ignore_nulls](const Chunk& chunk, idx_t row) {
    const sel_t piece = chunk.pieces[row];
    const bool has_none = ignores_nulls && duckdb::FlatVector::IsNull(chunk.own, row);
    return !first[piece] && has_none ? last[piece] : first[piece];
  });
}

Mend merging(ClientContext& context, const std::vector<Piece>& pieces, Vector& told,
             const WindowCall& call, const Mending& mending) {
  const auto step = [&](Aggregate::Step which) {
    return share(std::move(
        step_expressions(context, {.aggregates = {as_aggregate(call)}, .step = which})[0]));
  };
  const Expr merge = step(Aggregate::Step::merge);
  const auto merged = [&](const std::vector<Value>& states) {
    return aggregate_of(merge->Cast<BoundAggregateExpression>(), states);
  };
  const Value nothing = merged({});
  const auto on_side = [&](bool earlier) {
    if (!(earlier ? mending.sees_start : mending.sees_end))
      return std::vector(pieces.size(), nothing);
    return beside(pieces, earlier, nothing,
                  [&](const Value& sum, idx_t row) { return merged({sum, told.GetValue(row)}); });
  };
  const auto before = on_side(true);
  const auto after = on_side(false);
  // The last is for partitions that are whole.
  const auto carried = std::make_shared<Vector>(told.GetType(), pieces.size() + 1);
  for (size_t i = 0; i < pieces.size(); ++i) carried->SetValue(i, merged({before[i], after[i]}));
  carried->SetValue(pieces.size(), nothing);
  return [carried, none = pieces.size(), final = step(Aggregate::Step::final)](const Chunk& chunk) {
    const idx_t count = chunk.pieces.size();
    duckdb::SelectionVector places(count);
    for (idx_t row = 0; row < count; ++row)
      places.set_index(row, std::min<idx_t>(chunk.pieces[row], none));
    Vector others(*carried, places, count);
    AggregateStates states(final->Cast<BoundAggregateExpression>(), count);
    states.add(others);
    states.add(chunk.own);
    states.finish(chunk.result);
  };
}

Mend mend_for(ClientContext& context, const WindowCall& call, const std::vector<Piece>& pieces,
              Vector& told) {
  const auto mending = how_to_mend(call);
  if (!mending)
    throw duckdb::InvalidInputException("%s can't be computed in pieces", call.ToString());
  switch (mending->kind) {
    case Kind::position:
      return by_formula<int64_t>(
          pieces, [](const Piece& piece, int64_t own, int64_t) { return piece.rows_before + own; });
    case Kind::dense_rank: {
      const auto before = beside(pieces, true, int64_t{0}, [&](int64_t sum, idx_t row) {
        return sum + duckdb::FlatVector::GetValue<int64_t>(told, row);
      });
      return by_formula<int64_t>(pieces,
                                 [&pieces, before](const Piece& piece, int64_t own, int64_t) {
                                   return before[static_cast<size_t>(&piece - pieces.data())] + own;
                                 });
    }
    case Kind::percent_rank:
    case Kind::cume_dist:
      return by_formula<double>(pieces, [fewer = mending->kind == Kind::percent_rank ? 1 : 0](
                                            const Piece& piece, double own, int64_t) {
        return share_of_all(piece, own, fewer);
      });
    case Kind::ntile:
      return by_formula<int64_t>(
          pieces, [tiles = mending->tiles](const Piece& piece, int64_t, int64_t number) {
            return tile_of(piece.rows_before + number - 1, piece.all_rows, tiles);
          });
    case Kind::state:
      return merging(context, pieces, told, call, *mending);
    case Kind::pick:
      return picking(pieces, told, call, *mending);
    case Kind::patch:
      break;
  }
  return patching(pieces, told, static_cast<int64_t>(mending->reach));
}

class Carrier final : public Mapper {
 public:
  Carrier(ClientContext& context, const Carry& carry, DataChunk& edges)
      : width_(carry.width), pieces_(edges) {
    for (const Expr& function : carry.functions) {
      mends_.push_back(mend_for(context, function->Cast<WindowCall>(), pieces_.all(),
                                edges.data[PieceColumns::kCount + mends_.size()]));
    }
  }

  void map(DataChunk& input, DataChunk& output) const override {
    pass_on(input, output, width_);
    const auto flat = [&](size_t column) -> Vector& {
      input.data[width_ + column].Flatten(input.size());
      return input.data[width_ + column];
    };
    const auto pieces =
        pieces_.find(flat(PieceColumns::kCut), flat(PieceColumns::kRange), input.size());
    const auto* numbers = duckdb::FlatVector::GetData<int64_t>(flat(PieceColumns::kRow));
    for (size_t i = 0; i < mends_.size(); ++i)
      mends_[i]({pieces, numbers, flat(PieceColumns::kCount + i), output.data[width_ + i]});
  }

 private:
  size_t width_;
  Pieces pieces_;
  std::vector<Mend> mends_;
};

}  // namespace

MakeMapper carrier(const Carry& carry) {
  return [carry](ClientContext& context, DataChunk& edges) {
    return std::make_unique<Carrier>(context, carry, edges);
  };
}

}  // namespace scoter
