#include "plan/describe.hpp"

#include <boost/core/type_name.hpp>

#include "base/text.hpp"
#include "plan/recoding.hpp"
#include "plan/traits.hpp"
#include "scoter/rules.hpp"

namespace scoter {
namespace {

constexpr size_t kMostLineBytes = 160;

struct Reason {};

Line line_with_inputs(const Node& node, std::map<const Node*, Names>& known) {
  std::vector<Names> inputs;
  inputs.reserve(node.inputs.size());
  for (const auto& input : node.inputs) {
    if (!known.contains(input.get())) known[input.get()] = line_with_inputs(*input, known).names;
    inputs.push_back(known[input.get()]);
  }
  return line_of(node, inputs);
}

}  // namespace

// DuckDB narrows columns around joins, aggregates and sorts. Readers know them by their names.
std::string show(const Expression& expression, const Names& input) {
  const auto named = replace_columns(without_recode(expression), [&](const auto& column) {
    return make_uniq<duckdb::BoundReferenceExpression>(input[column.index], type_of(column),
                                                       column.index);
  });
  return named->ToString();
}

std::string show(const std::vector<Expr>& expressions, const Names& input) {
  return join(expressions, ", ", [&](const Expr& expression) { return show(*expression, input); });
}

std::string show(const Columns& columns, const Names& input) {
  return join(columns, ", ", [&](size_t column) { return input[column]; });
}

std::string show(const std::vector<SortKey>& keys, const Names& input) {
  return join(keys, ", ", [&](const SortKey& key) {
    return input[key.column] + (key.direction == duckdb::OrderType::DESCENDING ? " DESC" : "");
  });
}

Names append(Names names, const std::vector<Expr>& expressions, const Names& input) {
  for (const auto& expression : expressions) {
    const bool is_computed = !as_column(without_recode(*expression));
    names.push_back(is_computed && !expression->alias.empty()
                        ? expression->alias
                        : shorten(show(*expression, input), kMostNameBytes));
  }
  return names;
}

Names numbered(size_t count) {
  Names names;
  for (size_t i = 0; i < count; ++i) names.push_back(std::format("#{}", i));
  return names;
}

std::string marked(std::string_view name, bool partial) {
  return std::format("{}{}", name, partial ? " (partial)" : "");
}

std::string skipping(uint64_t offset) { return offset ? std::format(" offset {}", offset) : ""; }

std::string name_of(const Operator& op) {
  const auto name =
      std::visit([]<class Op>(const Op&) { return boost::core::type_name<Op>(); }, op);
  return name.substr(name.rfind(':') + 1);
}

Line line_of(const Node& node, const std::vector<Names>& inputs) {
  Line line = node.traits->line(node, inputs);
  line.text = shorten(std::move(line.text), kMostLineBytes);
  return line;
}

std::string describe_exchange(const Exchange& exchange, const std::string& route,
                              const Names& input) {
  constexpr std::array kKinds{"Gather", "Broadcast", "Shuffle", "Spread", "Split"};
  std::string text = kKinds.at(static_cast<size_t>(exchange.kind)) + route;
  const bool is_ranged = std::ranges::any_of(exchange.recodings, has_bounds);
  if (!exchange.keys.empty())
    text += (is_ranged ? " on ranges of " : " on ") + show(exchange.keys, input);
  if (!exchange.merge_order.empty()) text += ", merging by " + show(exchange.merge_order, input);
  return shorten(text, kMostLineBytes);
}

Plan with_reason(const Plan& node, const Snapshot& snapshot, const std::string& reason) {
  return annotate(node, Reason(), std::format("{}: {}", snapshot.rule, reason));
}

std::vector<std::string> reasons_in(const Plan& plan) {
  std::vector<std::string> reasons;
  for_each_node(plan, [&](const Plan& node) {
    for (const auto& own : node->annotations) {
      if (std::any_cast<Reason>(&own->value)) reasons.push_back(own->text);
    }
  });
  return reasons;
}

std::string describe(const Node& node) {
  try {
    std::map<const Node*, Names> known;
    return line_with_inputs(node, known).text;
  } catch (const std::exception&) {
    return name_of(node.op);  // it names columns that don't exist
  }
}

}  // namespace scoter
