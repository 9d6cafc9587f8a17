#include "base/text.hpp"
#include "plan/operators/usual_answers.hpp"
#include "plan/recoding.hpp"

namespace scoter {
namespace {

std::vector<Expr> computed_by(const Project& project) {
  std::vector<Expr> computed = project.expressions;
  std::erase_if(computed,
                [](const Expr& each) { return as_column(without_recode(*each)).has_value(); });
  return computed;
}

Lineage project_lineage(const Node& node, size_t column) {
  const Expression& value = *std::get<Project>(node.op).expressions[column];
  const auto source = as_column(without_recode(value));
  if (!source) return {.maker = {&value, 0}};
  const auto step = as_recode(value);
  if (!step) return filterable_column(node, *source);
  return {.input = 0,
          .column = *source,
          .step = step,
          .maker = {&value, 0},
          .takes_filters = takes_any_value({*step})};
}

Line project_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& project = std::get<Project>(node.op);
  Names names = append({}, project.expressions, inputs[0]);
  const auto computed = computed_by(project);
  return {"Project " + (computed.empty() ? join(names, ", ") : show(computed, inputs[0])),
          std::move(names)};
}

}  // namespace

bool only_picks_columns(const Node& node) {
  const auto* project = node.as<Project>();
  return project && computed_by(*project).empty();
}

Answers answers_of(const Project& op, const Node& node) {
  const Node& input = only_input(node);
  require_expressions(op.expressions);
  return {
      .types = with_types_of({}, op.expressions),
      .lineage = project_lineage,
      .key_columns = {},
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = input.order,
      .missing = Missing(1),
      .distribution = keys_follow_columns,
      .takes_any_rows = true,
      .works_by_bytes = true,
      .determinism = Determinism::rows_in_order,
      .empty = Empty::with_any_input,
      .line = project_line,
  };
}

}  // namespace scoter
