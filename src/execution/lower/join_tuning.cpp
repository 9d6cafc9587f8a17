#include "execution/lower/join_tuning.hpp"

#include "execution/exchange/page_codec.hpp"
#include "scoter/conditions.hpp"
#include "scoter/placement.hpp"

namespace scoter {
namespace {

constexpr double kMuchSmaller = 3;
// Below it nothing is gained, and rows keep the order that DuckDB would give them.
constexpr double kLeastSwappedRows = 100'000;

const Node* read_below(const Node& node) {
  if (node.as<Read>()) return &node;
  return node.as<Project>() || node.as<Filter>() || node.as<KeyFilter>()
             ? read_below(*node.inputs[0])
             : nullptr;
}

std::optional<JoinType> mirrored(JoinType type) {
  constexpr std::array<std::pair<JoinType, JoinType>, 5> kPairs{
      {{JoinType::INNER, JoinType::INNER},
       {JoinType::OUTER, JoinType::OUTER},
       {JoinType::LEFT, JoinType::RIGHT},
       {JoinType::SEMI, JoinType::RIGHT_SEMI},
       {JoinType::ANTI, JoinType::RIGHT_ANTI}}};
  for (const auto& [one, other] : kPairs) {
    if (type == one || type == other) return type == one ? other : one;
  }
  return std::nullopt;
}

// Each task would probe with all of a broadcast, where a worker's tasks can share its table.
bool is_better_swapped(const Node& left, const Node& right, double worker_share) {
  const Node* probed = read_below(left);
  const Node* built = read_below(right);
  const auto is_broadcast = [](const Node* read) {
    return read && read->as<Read>()->kind == Exchange::Kind::broadcast;
  };
  if (!probed || right.filtered || is_broadcast(built)) return false;
  if (built) return built->rows >= std::max(kMuchSmaller * probed->rows, kLeastSwappedRows);
  return is_broadcast(probed) && probed->rows >= kLeastSwappedRows &&
         right.rows * worker_share >= probed->rows;
}

Plan with_smaller_build(const Plan& node, double worker_share) {
  const auto* join = node->as<Join>();
  const auto type = join ? mirrored(join->type) : std::nullopt;
  if (!type || join->form != Join::Form::comparison || join->predicate ||
      join->conditions.empty() || hash_conditions(*join).size() < join->conditions.size())
    return node;
  const Plan& left = node->inputs[0];
  const Plan& right = node->inputs[1];
  if (!is_better_swapped(*left, *right, worker_share)) return node;
  Join swapped{.type = *type, .conditions = join->conditions, .build_filtered = left->filtered};
  for (auto& condition : swapped.conditions) std::swap(condition.left, condition.right);
  Plan rows = make_node(std::move(swapped), {right, left}, node->rows);
  if (!keeps_left_columns(*type) || !keeps_right_columns(*type)) return rows;
  Columns output = column_range(right->types.size(), left->types.size());
  std::ranges::copy(column_range(0, right->types.size()), std::back_inserter(output));
  return select(rows, output);
}

// `node`, with the filter on each scan that the column comes from.
Plan filtered_at_scans(const Plan& node, KeyFilter filter,
                       const std::function<bool()>& has_exact_keys) {
  if (node->as<Scan>())
    return has_exact_keys() ? make_node(std::move(filter), {node}, node->rows) : node;
  if (!never_fails(*node)) return node;
  auto inputs = node->inputs;
  const auto pass_on = [&](size_t input, size_t column) {
    filter.column = column;
    inputs[input] = filtered_at_scans(inputs[input], filter, has_exact_keys);
  };
  const Lineage from = lineage_of(*node, filter.column);
  if (node->as<Union>()) {
    for (size_t i = 0; i < inputs.size(); ++i) pass_on(i, filter.column);
  } else if (from.input && from.takes_filters) {
    if (from.step) filter.recoding.insert(filter.recoding.begin(), *from.step);
    pass_on(*from.input, from.column);
    for (const size_t equal : equal_columns(*node, *from.input, from.column))
      pass_on(1 - *from.input, equal);
  }
  return with_inputs(node, std::move(inputs));
}

Plan with_filters_for(const Plan& node, const BroadcastKeys& keys) {
  if (!node->as<Join>()) return node;
  Join join = *node->as<Join>();
  auto inputs = node->inputs;
  for (const auto& [left, right, comparison] : hash_conditions(join)) {
    const std::array columns{left, right};
    for (const size_t side : {1U, 0U}) {
      const auto from = broadcast_column(*inputs[side], columns.at(side));
      const LogicalType& type = inputs[side]->types[columns.at(side)];
      if (!from || !drops_unmatched(join, 1 - side) ||
          type != inputs[1 - side]->types[columns.at(1 - side)])
        continue;
      const Plan filtered =
          filtered_at_scans(inputs[1 - side],
                            {from->read->stage,
                             from->column,
                             columns.at(1 - side),
                             {},
                             comparison != ExpressionType::COMPARE_EQUAL},
                            [&] { return keys(*from->read, from->column).exact != nullptr; });
      // DuckDB's Bloom filter would find nothing left to drop.
      if (filtered != inputs[1 - side] && inputs[side]->as<Read>()) join.build_filtered = false;
      inputs[1 - side] = filtered;
    }
  }
  return inputs == node->inputs ? node : make_node(std::move(join), std::move(inputs), node->rows);
}

}  // namespace

Plan with_smaller_builds(const Plan& fragment, double worker_share) {
  return transform_up(fragment,
                      [&](const Plan& node) { return with_smaller_build(node, worker_share); });
}

FilterKeys keys_in_pages(PageStream& pages, const Types& types, size_t column) {
  DataChunk chunk;
  chunk.Initialize(duckdb::Allocator::DefaultAllocator(), types);
  FilterKeys found;
  found.summary.few.emplace();
  std::deque<int64_t> all;
  while (auto page = pages.next()) {
    for (; !page->view.empty(); chunk.Reset()) {
      decode_chunk(*page, chunk);
      Vector& keys = chunk.data[column];
      found.summary.add(keys, chunk.size());
      std::vector<int64_t> numbers(chunk.size());
      read_integers(keys, numbers);
      for (idx_t row = 0; row < numbers.size(); ++row) {
        if (duckdb::FlatVector::Validity(keys).RowIsValid(row)) all.push_back(numbers[row]);
      }
    }
  }
  const IntegerRange range{found.summary.least, found.summary.most};
  if (!KeySet::is_worth_it(range, found.summary.rows)) return found;
  const auto exact = std::make_shared<KeySet>(range);
  for (const int64_t key : all) exact->add(key);
  found.exact = exact;
  return found;
}

std::optional<BroadcastColumn> broadcast_column(const Node& side, size_t column) {
  if (const auto* read = side.as<Read>()) {
    const bool fits = read->kind == Exchange::Kind::broadcast && is_integer_key(side.types[column]);
    return fits ? std::optional(BroadcastColumn{read, column}) : std::nullopt;
  }
  const Lineage from = lineage_of(side, column);
  if (side.inputs.size() != 1 || !from.input || !from.takes_filters || from.step)
    return std::nullopt;
  return broadcast_column(*side.inputs[0], from.column);
}

Plan with_broadcast_filters(const Plan& fragment, const BroadcastKeys& keys) {
  return transform_up(fragment, [&](const Plan& node) { return with_filters_for(node, keys); });
}

}  // namespace scoter
