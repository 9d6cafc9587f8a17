// A join makes a hash table of its right side. The service only guesses how many rows it has, so
// this swaps the sides of a shuffled join once the right one has turned out larger.
#include "parts.hpp"

namespace clicks {
namespace {

using namespace scoter;

bool is_finished_shuffle(const Plan& input) {
  const auto* read = input->as<Read>();
  return read && read->kind == Exchange::Kind::shuffle && read->true_bytes;
}

Plan swapped(const Node& node, Join join) {
  for (auto& [left, right, comparison] : join.conditions) {
    std::swap(left, right);
    comparison = duckdb::FlipComparisonExpression(comparison);
  }
  const size_t right_width = node.inputs[1]->types.size();
  Columns as_before = column_range(right_width, node.inputs[0]->types.size());
  std::ranges::copy(column_range(0, right_width), std::back_inserter(as_before));
  return select(make_node(std::move(join), {node.inputs[1], node.inputs[0]}, node.rows), as_before);
}

}  // namespace

Plan smaller_side(const Plan& fragment, const Snapshot& snapshot) {
  return transform_up(fragment, [&](const Plan& node) {
    const auto* join = node->as<Join>();
    if (!join || join->type != JoinType::INNER || join->form != Join::Form::comparison ||
        join->predicate || !std::ranges::all_of(node->inputs, is_finished_shuffle))
      return node;
    const double left = node->inputs[0]->rows;
    const double right = node->inputs[1]->rows;
    if (left >= right) return node;
    return with_reason(swapped(*node, *join), snapshot,
                       std::format("hashes {:.0f} rows in place of {:.0f}", left, right));
  });
}

}  // namespace clicks
