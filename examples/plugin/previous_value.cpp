// Computes `lag(x) OVER (PARTITION BY a ORDER BY b)` by an operator that remembers one row.
#include "parts.hpp"

namespace clicks {
namespace {

using namespace scoter;

class PreviousValue final : public Processor {
 public:
  PreviousValue(size_t group, size_t value) : group_(group), value_(value) {}

  bool process(DataChunk& input, DataChunk& output) override {
    for (size_t i = 0; i < input.ColumnCount(); ++i) output.data[i].Reference(input.data[i]);
    for (idx_t row = 0; row < input.size(); ++row) {
      const Value group = input.GetValue(group_, row);
      const bool goes_on = Value::NotDistinctFrom(group, last_group_);
      output.data.back().SetValue(row, goes_on ? last_value_ : Value());
      last_group_ = group;
      last_value_ = input.GetValue(value_, row);
    }
    output.SetCardinality(input);
    return false;
  }

 private:
  size_t group_;
  size_t value_;
  Value last_group_;
  Value last_value_;
};

std::optional<Custom> as_operator(const Node& node, const duckdb::BoundWindowExpression& lag) {
  if (lag.partitions.size() != 1 || lag.orders.size() != 1 || !lag.arg_orders.empty() ||
      lag.offset_expr || lag.default_expr || lag.ignore_nulls)
    return std::nullopt;
  const auto group = as_column(*lag.partitions[0]);
  const auto order = as_column(*lag.orders[0].expression);
  const auto value = as_column(*lag.children[0]);
  if (!group || !order || !value) return std::nullopt;
  return Custom{.name = "previous_value",
                .arguments = std::to_string(*value),
                .types = node.types,
                .unchanged = column_range(0, node.types.size() - 1),
                .partitioned_by = Columns{*group},
                .sorted_by = {{*group}, {*order, lag.orders[0].type, lag.orders[0].null_order}}};
}

}  // namespace

std::unique_ptr<Processor> previous_value(const Custom& node, const Types& /*input*/) {
  return std::make_unique<PreviousValue>(node.sorted_by[0].column, std::stoul(node.arguments));
}

Plan lag_in_one_pass(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* window = unplaced<Window>(node);
    if (!window || window->expressions.size() != 1 ||
        window->expressions[0]->type != ExpressionType::WINDOW_LAG)
      return node;
    const auto own =
        as_operator(*node, window->expressions[0]->Cast<duckdb::BoundWindowExpression>());
    return own ? make_node(*own, node->inputs)
               : with_reason(node, snapshot, "it takes only a plain lag, by two columns");
  });
}

}  // namespace clicks
