#include "plan/print.hpp"

#include <duckdb/common/enum_util.hpp>

#include "plan/aggregate_steps.hpp"

namespace scoter {
namespace {

using duckdb::StringUtil;
using Names = std::vector<std::string>;

constexpr size_t kMostLineBytes = 160;
constexpr size_t kMostNameBytes = 48;

std::string shorten(std::string text, size_t most_bytes) {
  std::ranges::replace(text, '\n', ' ');
  if (text.size() <= most_bytes) return text;
  while (most_bytes > 0 && (static_cast<uint8_t>(text[most_bytes]) & 0xC0U) == 0x80U) {
    --most_bytes;  // not inside a character
  }
  return text.substr(0, most_bytes) + "…";
}

template <class Range, class Show>
std::string list(const Range& items, const Show& show, std::string_view separator = ", ") {
  std::string text;
  for (const auto& item : items) {
    if (!text.empty()) text += separator;
    text += show(item);
  }
  return text;
}

// DuckDB narrows columns around joins, aggregates and sorts. Readers know them by their names.
const Expression& without_compression(const Expression& expression) {
  if (expression.expression_class != duckdb::ExpressionClass::BOUND_FUNCTION) return expression;
  const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
  return call.function.name.starts_with("__internal_") ? *call.children[0] : expression;
}

std::string show(const Expression& expression, const Names& input) {
  const auto named = replace_columns(without_compression(expression), [&](const auto& column) {
    return make_uniq<duckdb::BoundReferenceExpression>(input[column.index], column.return_type,
                                                       column.index);
  });
  return named->ToString();
}

std::string show(const std::vector<Expr>& expressions, const Names& input) {
  return list(expressions, [&](const Expr& expression) { return show(*expression, input); });
}

std::string show(const Columns& columns, const Names& input) {
  return list(columns, [&](size_t column) { return input[column]; });
}

std::string show(const std::vector<SortKey>& keys, const Names& input) {
  return list(keys, [&](const SortKey& key) {
    return input[key.column] + (key.direction == duckdb::OrderType::DESCENDING ? " DESC" : "");
  });
}

Names append(Names names, const std::vector<Expr>& expressions, const Names& input) {
  for (const auto& expression : expressions) {
    const bool is_computed = !as_column(without_compression(*expression));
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

// One node's line, and the names of its columns.
struct Line {
  std::string text;
  Names names;
};

std::vector<Expr> computed_by(const Project& project) {
  std::vector<Expr> computed = project.expressions;
  std::erase_if(computed,
                [](const Expr& each) { return as_column(without_compression(*each)).has_value(); });
  return computed;
}

Line describe(const Project& project, const Node&, const std::vector<Names>& inputs) {
  return {"Project " + show(computed_by(project), inputs[0]),
          append({}, project.expressions, inputs[0])};
}

Line describe(const Join& join, const Node&, const std::vector<Names>& inputs) {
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
                            list(conditions, std::identity{}, " AND "));
  }
  line.names = !keeps_left_columns(join.type) ? inputs[1] : both;
  if (!keeps_right_columns(join.type)) line.names = inputs[0];
  if (join.type == JoinType::MARK) line.names.emplace_back("mark");
  return line;
}

Line describe(const Aggregate& aggregate, const Node&, const std::vector<Names>& inputs) {
  using Step = Aggregate::Step;
  constexpr std::array kSteps{"", " (partial)", " (merge)", " (final)"};
  Line line;
  for (const size_t group : aggregate.groups) line.names.push_back(inputs[0][group]);
  Names functions;
  size_t state = aggregate.first_state;
  for (const auto& expression : aggregate.aggregates) {
    const bool reads_rows = aggregate.step == Step::whole || aggregate.step == Step::partial;
    functions.push_back(reads_rows ? shorten(show(*expression, inputs[0]), kMostNameBytes)
                                   : inputs[0][state]);
    const size_t states = aggregate.step == Step::whole ? 1 : state_types(*expression).size();
    line.names.insert(line.names.end(), gives_states(aggregate) ? states : 1, functions.back());
    state += states;
  }
  line.names.insert(line.names.end(), aggregate.groupings.size(), "grouping");

  line.text = std::string("Aggregate") + kSteps.at(static_cast<size_t>(aggregate.step));
  if (!aggregate.groups.empty()) line.text += " by " + show(aggregate.groups, inputs[0]);
  if (!aggregate.sets.empty()) line.text += std::format(" in {} sets", aggregate.sets.size());
  if (!functions.empty()) line.text += ": " + list(functions, std::identity{});
  return line;
}

Line describe(const Scan& scan, const Node&, const std::vector<Names>&) {
  return {"Scan " + scan.table->describe(), scan.table->column_names()};
}

Line describe(const Head& head, const Node& node, const std::vector<Names>&) {
  return {"DuckDB " + head.original->GetName(), numbered(node.types.size())};
}

Line describe(const RowWise& op, const Node& node, const std::vector<Names>&) {
  return {"DuckDB " + op.name, numbered(node.types.size())};
}

Line describe(const Filter& filter, const Node&, const std::vector<Names>& inputs) {
  return {"Filter " + show(filter.predicates, inputs[0]), inputs[0]};
}

Line describe(const Unnest& unnest, const Node&, const std::vector<Names>& inputs) {
  return {"Unnest " + show(unnest.expressions, inputs[0]),
          append(inputs[0], unnest.expressions, inputs[0])};
}

Line describe(const Window& window, const Node&, const std::vector<Names>& inputs) {
  return {"Window " + show(window.expressions, inputs[0]),
          append(inputs[0], window.expressions, inputs[0])};
}

Line describe(const Sort& sort, const Node&, const std::vector<Names>& inputs) {
  return {marked("Sort", sort.partial) + " by " + show(sort.keys, inputs[0]), inputs[0]};
}

std::string skipping(uint64_t offset) { return offset ? std::format(" offset {}", offset) : ""; }

Line describe(const TopN& top, const Node&, const std::vector<Names>& inputs) {
  return {std::format("{} {}{} by {}", marked("Top", top.partial), top.limit, skipping(top.offset),
                      show(top.keys, inputs[0])),
          inputs[0]};
}

Line describe(const Limit& limit, const Node&, const std::vector<Names>& inputs) {
  return {std::format("{} {}{}", marked("Limit", limit.partial),
                      limit.limit ? std::to_string(*limit.limit) : "all", skipping(limit.offset)),
          inputs[0]};
}

Line describe(const Union&, const Node&, const std::vector<Names>& inputs) {
  return {"Union", inputs[0]};
}

std::string place_of(const Stage& stage) {
  return stage.on_head ? "head"
                       : std::format("{} task{}", stage.tasks, stage.tasks == 1 ? "" : "s");
}

class Drawing {
 public:
  explicit Drawing(const Stages& stages) : stages_(stages), names_(stages.size()) {}

  std::string draw() {
    std::string text;
    for (size_t i = 1; i <= stages_.size(); ++i) text.insert(0, box(i % stages_.size()));
    return text;
  }

 private:
  std::string box(size_t number) {
    const Stage& stage = stages_[number];
    std::string body;
    names_[number] = add_lines(*stage.fragment, 0, body);
    return std::format("┌─ Stage {} · {}\n{}└─\n", number, place_of(stage), body);
  }

  Names add_lines(const Node& node, size_t depth, std::string& text) {
    const auto* project = node.as<Project>();
    const bool hidden = project && !node.on_head() && computed_by(*project).empty();
    std::string below;
    std::vector<Names> inputs;
    inputs.reserve(node.inputs.size());
    for (const auto& input : node.inputs) {
      inputs.push_back(add_lines(*input, hidden ? depth : depth + 1, below));
    }
    Line line = std::visit(Cases{[&](const Read& read) { return describe_read(read); },
                                 [&](const Exchange&) { return Line{"Exchange", inputs[0]}; },
                                 [&](const Shared&) { return Line{"Shared", inputs[0]}; },
                                 [&](const auto& op) { return describe(op, node, inputs); }},
                           node.op);
    const std::string indent = "│ " + std::string(2 * depth, ' ');
    if (!hidden) text += indent + shorten(line.text, kMostLineBytes) + "\n";
    if (node.on_head()) text += indent + "  (on the head: " + node.head_reason + ")\n";
    text += below;
    return std::move(line.names);
  }

  Line describe_read(const Read& read) const {
    const Output& output = stages_[read.stage].output;
    const Names& names = names_[read.stage];
    constexpr std::array kKinds{"Gather", "Broadcast", "Shuffle"};
    auto text =
        std::format("{} from stage {}", kKinds.at(static_cast<size_t>(read.kind)), read.stage);
    if (!output.hash_keys.empty()) text += " on " + show(output.hash_keys, names);
    if (read.merges) text += ", merging by " + show(output.merge_order, names);
    return {text, names};
  }

  const Stages& stages_;
  std::vector<Names> names_;
};

}  // namespace

std::string draw(const Stages& stages) { return Drawing(stages).draw(); }

std::string summarize(const Stages& stages) {
  return list(
      column_range(0, stages.size()),
      [&](size_t stage) { return std::format("{}: {}", stage, place_of(stages[stage])); }, "\n");
}

}  // namespace scoter
