// Where files already lie in the order of a key, as hive partitions or by their statistics, each
// task scans a range of that key. Rows with equal keys then meet without a shuffle. The other side
// of a join takes the same ranges: from its own files if they fit, and otherwise through a shuffle.
//
//   Join a.k = b.k          Join a.k = b.k
//     Scan a         =>       Scan a in ranges of k
//     Scan b                  Scan b in the same ranges
//
// A task's rows are fixed by a filter on its range. Statistics only say which files it needs.
#include "planner/rules/built_in.hpp"
#include "planner/rules/files/even_ranges.hpp"

namespace scoter {
namespace {

struct Stored {
  const LaidOutTable* table = nullptr;
  size_t column = 0;
};

// Goes only through operators after which nothing can see the order of the scan.
Stored stored_as(const Node& node, size_t column) {
  if (node.on_head()) return {};
  if (const auto* scan = node.as<Scan>(); scan && scan->partitioned)
    return {scanned<LaidOutTable>(node), column};
  const Lineage from = lineage_of(node, column);
  const bool passes = from.takes_filters || from.step || node.as<Join>();
  return from.input && passes ? stored_as(*node.inputs[*from.input], from.column) : Stored();
}

// A key on which rows are going to be shuffled, in the larger table and perhaps in a smaller one.
struct Wish {
  Stored larger;
  Stored smaller;
  double bytes = 0;
};

// Ranges that suit a small table may leave all rows of a large one to a single task.
void add_wishes(const Node& node, const Join& join, std::vector<Wish>& wishes) {
  for (const auto& condition : hash_conditions(join)) {
    Wish wish{stored_as(*node.inputs[0], condition.left),
              stored_as(*node.inputs[1], condition.right),
              node.inputs[0]->bytes() + node.inputs[1]->bytes()};
    const bool right_is_larger = wish.larger.table && wish.smaller.table
                                     ? wish.smaller.table->bytes() > wish.larger.table->bytes()
                                     : node.inputs[1]->rows > node.inputs[0]->rows;
    if (right_is_larger) std::swap(wish.larger, wish.smaller);
    wishes.push_back(wish);
  }
}

std::vector<Wish> wishes_in(const Plan& plan, const Snapshot& snapshot) {
  // A broadcast of less costs nothing, and leaves the other side free to be shared out evenly.
  const auto little =
      static_cast<double>(std::min(snapshot.broadcast_bytes, snapshot.min_task_bytes));
  std::vector<Wish> wishes;
  for_each_node(plan, [&](const Plan& node) {
    const auto* join = unplaced<Join>(node);
    if (join && std::min(node->inputs[0]->bytes(), node->inputs[1]->bytes()) > little)
      add_wishes(*node, *join, wishes);
    if (!unplaced<Aggregate>(node) && !unplaced<Window>(node)) return;
    for (const size_t key : missing_exchanges(*node)[0].value_or(Exchange()).keys)
      wishes.push_back({stored_as(*node->inputs[0], key), {}, node->inputs[0]->bytes()});
  });
  std::ranges::stable_sort(wishes, std::greater{}, &Wish::bytes);
  return wishes;
}

class Choices {
 public:
  explicit Choices(const Snapshot& snapshot)
      : snapshot_(snapshot), ranges_(snapshot.range_count()) {}

  void grant(const Wish& wish) {
    if (!wish.larger.table) return;
    if (const auto bounds = bounds_of(wish.smaller); !bounds.empty()) choose(wish.larger, bounds);
    if (wish.larger.table->bytes() / ranges_ >= snapshot_.min_task_bytes &&
        !chosen_.contains(wish.larger.table))
      choose(wish.larger, even_bounds(extents(wish.larger), ranges_));
    if (wish.smaller.table)
      choose(wish.smaller, bounds_of(wish.larger), wish.larger.table->bytes());
  }

  Plan apply(const Plan& node) const {
    const auto* scan = node->as<Scan>();
    const auto found = scan ? chosen_.find(scan->table.get()) : chosen_.end();
    return found == chosen_.end() ? node : make_node(Scan{found->second, true}, {}, node->rows);
  }

 private:
  const Extents& extents(const Stored& key) {
    const auto [known, is_new] = extents_.try_emplace({key.table, key.column});
    if (is_new) known->second = key.table->extents(key.column);
    return known->second;
  }

  std::vector<Value> bounds_of(const Stored& key) const {
    const auto found = chosen_.find(key.table);
    const auto ranged = found == chosen_.end() ? std::nullopt : found->second->ranged_by();
    return ranged && ranged->column == key.column ? ranged->recoding[0].bounds
                                                  : std::vector<Value>();
  }

  void choose(const Stored& key, const std::vector<Value>& bounds, uint64_t bytes_beside = 0) {
    if (bounds.empty() || chosen_.contains(key.table) ||
        bounds[0].type() != key.table->types()[key.column])
      return;
    if (is_even(extents(key), bounds, ranges_, bytes_beside))
      chosen_[key.table] = key.table->in_ranges(key.column, extents(key), bounds);
  }

  const Snapshot& snapshot_;
  size_t ranges_;
  std::map<std::pair<const Table*, size_t>, Extents> extents_;
  std::map<const Table*, std::shared_ptr<const Table>> chosen_;
};

}  // namespace

Plan use_file_layout(const Plan& plan, const Snapshot& snapshot) {
  if (snapshot.range_count() < 2) return plan;
  Choices choices(snapshot);
  for (const Wish& wish : wishes_in(plan, snapshot)) choices.grant(wish);
  return transform_up(plan, [&](const Plan& node) { return choices.apply(node); });
}

}  // namespace scoter
