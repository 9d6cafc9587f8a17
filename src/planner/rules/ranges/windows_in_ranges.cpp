// Cuts the rows of a window into ranges of its partition and order, whatever the partitions' sizes.
// plan/window_pieces.hpp says how the functions' values are put together again.
//
//   Window             Carry across ranges
//     input     =>       Shared (Window (partial) (Shuffle on the range (input)))
//                        Broadcast
//                          Window, for patches
//                            Filter: the rows at the edges of pieces (the same Shared)
#include <duckdb/function/aggregate/distributive_functions.hpp>

#include "planner/rules/ranges/overlap.hpp"

namespace scoter {
namespace {

using Frame = duckdb::WindowBoundary;
using OwnedCall = duckdb::unique_ptr<WindowCall>;

// Every task gets the rows near the edges of all pieces.
constexpr uint64_t kMostEdgeRows = 1'000'000;

// Functions that one sort serves. The first has the longest order.
using Group = std::vector<size_t>;

const WindowCall& call_at(const Window& window, size_t function) {
  return window.expressions[function]->Cast<WindowCall>();
}

OwnedCall copy_of(const WindowCall& own) {
  return duckdb::unique_ptr_cast<Expression, WindowCall>(own.Copy());
}

Mending mending_of(const Expression& function) { return how_to_mend(function).value_or(Mending()); }

// Rows that tie by a shorter order may lie in two ranges.
bool may_join(const WindowCall& first, const WindowCall& other) {
  return first.PartitionsAreEquivalent(other) &&
         reaches_along_key(first) == reaches_along_key(other) &&
         first.GetSharedOrders(other) == other.orders.size() &&
         (other.orders.size() == first.orders.size() || !mending_of(other).needs_ties);
}

// In DuckDB's order, whose last sort shows in the result. None if a function can't be mended.
std::vector<Group> groups_of(const Window& window, size_t ranges) {
  Columns by_order = column_range(0, window.expressions.size());
  std::ranges::stable_sort(by_order, std::greater{}, [&](size_t function) {
    return call_at(window, function).orders.size();
  });
  std::vector<Group> groups;
  for (const size_t function : by_order) {
    const WindowCall& own = call_at(window, function);
    const auto mending = reaches_along_key(own) ? Mending() : how_to_mend(own);
    const bool loses_its_order = own.partitions.empty() && own.orders.empty() &&
                                 !call_at(window, by_order[0]).orders.empty();
    if (!mending || loses_its_order || mending->reach > kMostEdgeRows / 4 / ranges) return {};
    auto group = std::ranges::find_if(
        groups, [&](const Group& other) { return may_join(call_at(window, other[0]), own); });
    if (group == groups.end()) group = groups.emplace(groups.end());
    group->push_back(function);
  }
  std::ranges::sort(groups, {}, [](const Group& group) { return std::ranges::min(group); });
  return groups;
}

class Cutting {
 public:
  // The keys become columns, so that a volatile one is drawn once.
  Cutting(const Plan& input, const Window& window, const Group& group, const Snapshot& snapshot)
      : snapshot_(snapshot), ranges_{.count = snapshot.range_count()} {
    Projection keyed(input);
    const WindowCall& first = call_at(window, group[0]);
    for (const size_t key : partition_columns(first)) ranges_.keys.push_back({key});
    ranges_.partition_keys = ranges_.keys.size();
    for (const auto& order : first.orders)
      ranges_.keys.push_back({keyed.add(order.expression->Copy()), order.type, order.null_order});
    input_ = keyed.finish();
    for (const size_t function : group) {
      auto own = copy_of(call_at(window, function));
      for (size_t i = 0; i < own->orders.size(); ++i)
        own->orders[i].expression =
            reference(input_->types, ranges_.keys[ranges_.partition_keys + i].column);
      const Mending mending = mending_of(*own);
      ranges_.keeps_ties |= mending.needs_ties;
      reach_ = std::max(reach_, static_cast<int64_t>(mending.reach));
      functions_.push_back(share(std::move(own)));
    }
  }

  // Gives the input's columns, the keys that it had to compute, and the functions.
  Plan plan() {
    const Columns partition = partition_columns(*functions_[0]);
    const bool overlaps = reaches_along_key(*functions_[0]);
    ranges_.keeps_ties |= overlaps;
    // If a frame is long, each range gets most rows.
    if (overlaps && partition.empty() && snapshot_.stage_tasks == 0 && snapshot_.pinned_ranges == 0)
      ranges_.count = std::max<size_t>(snapshot_.worker_count, 2);
    const Plan ranged = ranges_.keys.empty() ? make_node(ranges_, {input_})
                                             : in_ranges(ranges_, scratch(input_, partition),
                                                         {.output = snapshot_.range_count()});
    const Plan whole =
        overlaps ? with_overlap(ranged, ranges_, functions_, snapshot_) : carried(ranged);
    return partition.empty() ? whole : make_node(IfLopsided{Window{functions_}}, {whole});
  }

 private:
  size_t width() const { return input_->types.size(); }

  Plan carried(const Plan& ranged) {
    const Plan pieces = shared(make_node(in_each_piece(), {ranged}));
    return make_node(Carry{functions_, width()}, {pieces, broadcast(edges_of(pieces))});
  }

  OwnedCall over_the_same_rows(ExpressionType type) const {
    const auto like = copy_of(functions_[0]->Cast<WindowCall>());
    auto own = make_uniq<WindowCall>(type, LogicalTypeId::BIGINT, nullptr, nullptr);
    own->partitions = std::move(like->partitions);
    own->orders = std::move(like->orders);
    return with_whole_frame(std::move(own));
  }

  static OwnedCall with_whole_frame(OwnedCall own) {
    own->start = Frame::UNBOUNDED_PRECEDING;
    own->end = Frame::UNBOUNDED_FOLLOWING;
    own->start_expr = nullptr;
    own->end_expr = nullptr;
    own->expr_stats.clear();
    return own;
  }

  Window in_each_piece() {
    auto rows = over_the_same_rows(ExpressionType::WINDOW_AGGREGATE);
    rows->aggregate = make_uniq<duckdb::AggregateFunction>(duckdb::CountStarFun::GetFunction());
    Window window{{share(called("row", over_the_same_rows(ExpressionType::WINDOW_ROW_NUMBER))),
                   share(called("rows", std::move(rows)))},
                  /*partial=*/true};
    const auto add = [&](Expr function, const Mending& mending) {
      if (mending.kind == Mending::Kind::state) window.states.push_back(window.expressions.size());
      window.expressions.push_back(std::move(function));
      return width() + PieceColumns::kRow + window.expressions.size() - 1;
    };
    for (const Expr& function : functions_) told_.push_back(add(function, mending_of(*function)));
    for (size_t i = 0; i < functions_.size(); ++i) {
      const Mending mending = mending_of(*functions_[i]);
      if (!mending.is_whole_at_last_row)
        told_[i] =
            add(share(with_whole_frame(copy_of(functions_[i]->Cast<WindowCall>()))), mending);
    }
    return window;
  }

  // A row within reach of an edge needs those within reach of itself.
  Plan edges_of(const Plan& pieces) {
    using Type = ExpressionType;
    const auto at = [&](size_t own) { return reference(pieces->types, width() + own); };
    const int64_t depth = std::max<int64_t>(2 * reach_, 1);
    auto is_near =
        join_by(Type::CONJUNCTION_OR,
                compare(at(PieceColumns::kRow), Type::COMPARE_LESSTHANOREQUALTO, number(depth)),
                compare(call(snapshot_, "-", at(PieceColumns::kRows), at(PieceColumns::kRow)),
                        Type::COMPARE_LESSTHAN, number(depth)));
    auto is_cut = compare(at(PieceColumns::kCut), Type::COMPARE_GREATERTHANOREQUALTO,
                          literal(Value::INTEGER(0)));
    Plan edges = make_node(Filter{{share(std::move(is_near)), share(std::move(is_cut))}}, {pieces},
                           static_cast<double>(2 * depth) * static_cast<double>(ranges_.count));

    Window patches;
    for (size_t i = 0; i < functions_.size(); ++i) {
      if (mending_of(*functions_[i]).kind != Mending::Kind::patch) continue;
      auto own = copy_of(functions_[i]->Cast<WindowCall>());
      own->partitions.clear();
      own->partitions_stats.clear();
      own->partitions.push_back(at(PieceColumns::kCut));
      own->orders.clear();
      for (const size_t key : {PieceColumns::kRange, PieceColumns::kRow})
        own->orders.push_back(ascending(at(key)));
      told_[i] = pieces->types.size() + patches.expressions.size();
      patches.expressions.push_back(share(std::move(own)));
    }
    if (!patches.expressions.empty()) edges = make_node(std::move(patches), {gather(edges)});
    Columns output = column_range(width(), PieceColumns::kCount);
    output.insert(output.end(), told_.begin(), told_.end());
    return select(edges, output);
  }

  const Snapshot& snapshot_;
  AssignRanges ranges_;
  Plan input_;
  std::vector<Expr> functions_;
  int64_t reach_ = 0;
  Columns told_;  // where the edges have each function's column
};

Plan cut_into_ranges(const Plan& node, const std::vector<Group>& groups, const Snapshot& snapshot) {
  Plan chain = node->inputs[0];
  const size_t width = chain->types.size();
  Columns output = column_range(0, node->types.size());
  for (const Group& group : groups) {
    chain = Cutting(chain, *node->as<Window>(), group, snapshot).plan();
    for (size_t i = 0; i < group.size(); ++i)
      output[width + group[i]] = chain->types.size() - group.size() + i;
  }
  return groups.empty() ? node : select(chain, output);
}

}  // namespace

Plan windows_in_ranges(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* window = unplaced<Window>(node);
    const auto is_unpartitioned = [](const Expr& own) { return partition_columns(*own).empty(); };
    if (!window || !std::ranges::all_of(window->expressions, is_unpartitioned) ||
        !is_large(node->inputs[0]->bytes(), kLeastRangedTasks, snapshot))
      return node;
    return cut_into_ranges(node, groups_of(*window, snapshot.range_count()), snapshot);
  });
}

// With several sorts, each would need a shuffle of its own even if no partition is large.
Plan share_lopsided_windows(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* window = unplaced<Window>(node);
    if (!window || partition_columns(*window->expressions[0]).empty() ||
        !may_be_lopsided(*node->inputs[0], snapshot))
      return node;
    const auto groups = groups_of(*window, snapshot.range_count());
    return groups.size() == 1 ? cut_into_ranges(node, groups, snapshot) : node;
  });
}

}  // namespace scoter
