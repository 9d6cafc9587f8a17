#include "plan/operators/usual_answers.hpp"
#include "plan/recoding.hpp"

namespace scoter {

void require_inputs(const Node& node, size_t count) {
  if (node.inputs.size() == count && std::ranges::count(node.inputs, nullptr) == 0) return;
  throw duckdb::InvalidInputException("%s takes %d inputs, none of them null", name_of(node.op),
                                      count);
}

const Node& only_input(const Node& node) {
  require_inputs(node, 1);
  return *node.inputs[0];
}

void require_expressions(const std::vector<Expr>& expressions,
                         std::optional<duckdb::ExpressionClass> wanted) {
  for (const Expr& own : expressions) {
    if (own && (!wanted || own->GetExpressionClass() == wanted)) continue;
    throw duckdb::InvalidInputException("an operator's expression is null, or of the wrong kind");
  }
}

Types with_types_of(Types types, const std::vector<Expr>& expressions) {
  for (const auto& expression : expressions) types.push_back(type_of(*expression));
  return types;
}

Columns columns_of(const std::vector<SortKey>& keys) {
  const auto columns = std::views::transform(keys, &SortKey::column);
  return {columns.begin(), columns.end()};
}

double most_input_rows(const Node& node) {
  double most = 0;
  for (const Plan& input : node.inputs) most = std::max(most, input->rows);
  return most;
}

bool has_filtered_input(const Node& node) {
  return std::ranges::any_of(node.inputs, &Node::filtered);
}

RowOrder order_in_parts(const Node& node) {
  const auto has_order = [](const Plan& input) { return input->order != RowOrder::none; };
  return std::ranges::any_of(node.inputs, has_order) ? RowOrder::in_parts : RowOrder::none;
}

Lineage same_column(const Node&, size_t column) { return {.input = 0, .column = column}; }

Lineage filterable_column(const Node&, size_t column) {
  return {.input = 0, .column = column, .takes_filters = true};
}

Lineage unknown_column(const Node&, size_t) { return {}; }

Lineage same_or_appended_column(const Node& node, size_t column) {
  const size_t width = node.inputs[0]->types.size();
  if (column < width) return same_column(node, column);
  return {.maker = {expressions_of(node.op).at(column - width).get(), 0}};
}

Lineage same_or_new_column(const Node& node, size_t column) {
  return column < node.inputs[0]->types.size() ? same_column(node, column) : Lineage();
}

Missing second_beside_first(const Node& node) {
  if (node.inputs[1]->distribution.is_replicated()) return Missing(2);
  return {std::nullopt, Exchange{Exchange::Kind::broadcast}};
}

Distribution anywhere(const Node&, const std::vector<Distribution>& inputs) {
  return inputs[0].is_partitioned() ? Distribution{Distribution::Kind::arbitrary} : inputs[0];
}

Distribution same_distribution(const Node&, const std::vector<Distribution>& inputs) {
  return inputs[0];
}

Distribution in_one_task(const Node&, const std::vector<Distribution>&) { return {}; }

Distribution keys_follow_columns(const Node& node, const std::vector<Distribution>& inputs) {
  const auto& keys = inputs[0].keys;
  Distribution output{inputs[0].kind, {keys.size(), std::vector<Distribution::Holder>()}};
  for (size_t own = 0; own < node.types.size() && !keys.empty(); ++own) {
    const Lineage from = lineage_of(node, own);
    for (size_t key = 0; key < keys.size() && from.input && !from.is_mixed; ++key) {
      for (const auto& [column, recoding] : keys[key]) {
        if (column != from.column) continue;
        output.keys[key].push_back(
            {own, from.step ? recoding_after(recoding, *from.step) : recoding});
      }
    }
  }
  const bool has_lost_a_key = std::ranges::any_of(output.keys, std::ranges::empty);
  return has_lost_a_key ? Distribution{Distribution::Kind::arbitrary} : output;
}

}  // namespace scoter
