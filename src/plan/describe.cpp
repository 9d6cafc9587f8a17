#include "plan/describe.hpp"

#include <duckdb/common/enum_util.hpp>

#include "base/text.hpp"
#include "plan/aggregate_steps.hpp"
#include "plan/recoding.hpp"
#include "plan/table.hpp"

namespace scoter {
namespace {

using duckdb::StringUtil;

constexpr size_t kMostLineBytes = 160;
constexpr size_t kMostNameBytes = 48;

// DuckDB narrows columns around joins, aggregates and sorts. Readers know them by their names.
std::string show(const Expression& expression, const Names& input) {
  const auto named = replace_columns(without_recode(expression), [&](const auto& column) {
    return make_uniq<duckdb::BoundReferenceExpression>(input[column.index], column.return_type,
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

std::vector<Expr> computed_by(const Project& project) {
  std::vector<Expr> computed = project.expressions;
  std::erase_if(computed,
                [](const Expr& each) { return as_column(without_recode(*each)).has_value(); });
  return computed;
}

Line line_for(const Project& project, const Node&, const std::vector<Names>& inputs) {
  return {"Project " + show(computed_by(project), inputs[0]),
          append({}, project.expressions, inputs[0])};
}

Line line_for(const Join& join, const Node&, const std::vector<Names>& inputs) {
  Names both = inputs[0];
  both.insert(both.end(), inputs[1].begin(), inputs[1].end());
  Names conditions;
  for (const auto& [left, right, comparison] : join.conditions) {
    conditions.push_back(std::format("{} {} {}", inputs[0][left],
                                     duckdb::ExpressionTypeToOperator(comparison),
                                     inputs[1][right]));
  }
  if (join.predicate) conditions.push_back(show(*join.predicate, both));

  Line line{.text = "Join cross"};
  if (join.form != Join::Form::cross) {
    line.text = std::format("Join {}{} on {}", join.form == Join::Form::as_of ? "as-of " : "",
                            StringUtil::Lower(duckdb::EnumUtil::ToString(join.type)),
                            scoter::join(conditions, " AND "));
  }
  line.names = !keeps_left_columns(join.type) ? inputs[1] : both;
  if (!keeps_right_columns(join.type)) line.names = inputs[0];
  if (join.type == JoinType::MARK) line.names.emplace_back("mark");
  return line;
}

Line line_for(const Aggregate& aggregate, const Node&, const std::vector<Names>& inputs) {
  using Step = Aggregate::Step;
  constexpr std::array kSteps{"", " (partial)", " (merge)", " (final)"};
  Line line;
  for (const size_t group : aggregate.groups) line.names.push_back(inputs[0][group]);
  Names functions;
  size_t state = aggregate.first_state;
  for (const auto& expression : aggregate.aggregates) {
    functions.push_back(!reads_states(aggregate)
                            ? shorten(show(*expression, inputs[0]), kMostNameBytes)
                            : inputs[0][state]);
    const size_t states = aggregate.step == Step::whole ? 1 : state_types(*expression).size();
    line.names.insert(line.names.end(), gives_states(aggregate) ? states : 1, functions.back());
    state += states;
  }
  line.names.insert(line.names.end(), aggregate.groupings.size(), "grouping");

  line.text = std::string("Aggregate") + kSteps.at(static_cast<size_t>(aggregate.step));
  if (!aggregate.groups.empty()) line.text += " by " + show(aggregate.groups, inputs[0]);
  if (!aggregate.sets.empty()) line.text += std::format(" in {} sets", aggregate.sets.size());
  if (!functions.empty()) line.text += ": " + join(functions, ", ");
  return line;
}

Line line_for(const Scan& scan, const Node&, const std::vector<Names>&) {
  const auto names = scan.table->column_names();
  const auto key = scan.table->ranged_by();
  return {std::format("Scan {}{}", key ? "in ranges of " + names[key->column] + ": " : "",
                      scan.describe()),
          {names.begin(), names.end()}};
}

Line line_for(const Head& head, const Node& node, const std::vector<Names>&) {
  return {"DuckDB " + head.name, numbered(node.types.size())};
}

Line line_for(const RowWise& op, const Node& node, const std::vector<Names>&) {
  return {"DuckDB " + op.name, numbered(node.types.size())};
}

Line line_for(const Filter& filter, const Node&, const std::vector<Names>& inputs) {
  return {"Filter " + show(filter.predicates, inputs[0]), inputs[0]};
}

Line line_for(const Unnest& unnest, const Node&, const std::vector<Names>& inputs) {
  return {"Unnest " + show(unnest.expressions, inputs[0]),
          append(inputs[0], unnest.expressions, inputs[0])};
}

Line line_for(const Window& window, const Node&, const std::vector<Names>& inputs) {
  return {"Window " + show(window.expressions, inputs[0]),
          append(inputs[0], window.expressions, inputs[0])};
}

Line line_for(const Sort& sort, const Node&, const std::vector<Names>& inputs) {
  return {marked("Sort", sort.partial) + " by " + show(sort.keys, inputs[0]), inputs[0]};
}

std::string skipping(uint64_t offset) { return offset ? std::format(" offset {}", offset) : ""; }

Line line_for(const TopN& top, const Node&, const std::vector<Names>& inputs) {
  return {std::format("{} {}{} by {}", marked("Top", top.partial), top.limit, skipping(top.offset),
                      show(top.keys, inputs[0])),
          inputs[0]};
}

Line line_for(const Limit& limit, const Node&, const std::vector<Names>& inputs) {
  return {std::format("{} {}{}", marked("Limit", limit.partial),
                      limit.limit ? std::to_string(*limit.limit) : "all", skipping(limit.offset)),
          inputs[0]};
}

Line line_for(const Union&, const Node&, const std::vector<Names>& inputs) {
  return {"Union", inputs[0]};
}

Line line_for(const Custom& custom, const Node&, const std::vector<Names>& inputs) {
  Line line{"Custom " + custom.name, numbered(custom.types.size())};
  for (const size_t column : custom.unchanged) line.names[column] = inputs[0][column];
  return line;
}

Line line_for(const Repartition& repartition, const Node&, const std::vector<Names>& inputs) {
  Line line{"Repartition", inputs[0]};
  if (repartition.count) line.text += std::format(" into {}", *repartition.count);
  if (!repartition.keys.empty()) line.text += " by " + show(repartition.keys, inputs[0]);
  return line;
}

Line line_for(const Write& write, const Node&, const std::vector<Names>&) {
  return {"Write " + write.format, numbered(write.types.size())};
}

Line line_for(const Shared&, const Node&, const std::vector<Names>& inputs) {
  return {"Shared", inputs[0]};
}

Line line_for(const Exchange& exchange, const Node&, const std::vector<Names>& inputs) {
  const auto count = [](std::optional<size_t> pin) { return pin ? std::to_string(*pin) : "?"; };
  const auto [input, output] = exchange.tasks;
  const auto pins = input || output ? std::format(" {} → {}", count(input), count(output)) : "";
  return {describe_exchange(exchange, pins, inputs[0]), inputs[0]};
}

Line line_for(const Read& read, const Node&, const std::vector<Names>&) {
  return {std::format("Read from stage {}", read.stage), numbered(read.types.size())};
}

Line line_for(const KeyFilter& filter, const Node&, const std::vector<Names>& inputs) {
  return {std::format("Filter {} by the keys of stage {}", inputs[0][filter.column], filter.stage),
          inputs[0]};
}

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

std::string name_of(const Operator& op) {
  constexpr std::array kNames{"Scan",    "Head",   "Project",   "Filter", "Unnest",
                              "RowWise", "Join",   "Aggregate", "Window", "Sort",
                              "TopN",    "Limit",  "Union",     "Custom", "Repartition",
                              "Write",   "Shared", "Exchange",  "Read",   "KeyFilter"};
  static_assert(kNames.size() == std::variant_size_v<Operator>);
  return kNames.at(op.index());
}

bool only_picks_columns(const Node& node) {
  const auto* project = node.as<Project>();
  return project && computed_by(*project).empty();
}

Line line_of(const Node& node, const std::vector<Names>& inputs) {
  Line line = std::visit([&](const auto& op) { return line_for(op, node, inputs); }, node.op);
  if (only_picks_columns(node)) line.text += join(line.names, ", ");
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

std::string describe(const Node& node) {
  try {
    std::map<const Node*, Names> known;
    return line_with_inputs(node, known).text;
  } catch (const std::exception&) {
    return name_of(node.op);  // it names columns that don't exist
  }
}

}  // namespace scoter
