#include "scoter/plan.hpp"

#include <boost/pfr/core.hpp>

#include "plan/checks.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

// Typical sizes of values whose type doesn't tell.
constexpr double kTextBytes = 24;
constexpr double kNestedBytes = 64;

Plan complete(Node node, std::optional<double> rows) {
  const auto traits = std::make_shared<OperatorTraits>(
      std::visit([&](const auto& op) { return answers_of(op, node); }, node.op));
  if (node.on_head()) traits->missing = all_in_one_task(node);
  node.traits = traits;
  node.types = std::move(traits->types);
  node.rows = std::clamp(rows.value_or(traits->rows.usual), traits->rows.least, traits->rows.most);
  node.filtered = traits->filtered;
  node.order = traits->order;
  std::vector<Distribution> placed;
  placed.reserve(node.inputs.size());
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const auto& exchange = traits->missing[i];
    placed.push_back(exchange ? distribution_after(*exchange) : node.inputs[i]->distribution);
  }
  if (!node.on_head()) node.distribution = traits->distribution(node, placed);
  return std::make_shared<Node>(std::move(node));
}

// `replacement`, with those annotations of `node` that it doesn't hold anywhere yet.
Plan inherit_annotations(const Node& node, Plan replacement) {
  auto lost = node.annotations;
  if (lost.empty()) return replacement;
  for_each_node(replacement, [&](const Plan& inner) {
    for (const auto& kept : inner->annotations) std::erase(lost, kept);
  });
  if (lost.empty()) return replacement;
  auto heir = std::make_shared<Node>(*replacement);
  heir->annotations.insert(heir->annotations.begin(), lost.begin(), lost.end());
  return heir;
}

}  // namespace

std::vector<Expr> expressions_of(const Operator& op) {
  std::vector<Expr> all;
  const Cases add{
      [&](const Expr& one) {
        if (one) all.push_back(one);
      },
      [&](const std::vector<Expr>& many) { all.insert(all.end(), many.begin(), many.end()); },
      [](const auto&) {}};
  std::visit(
      [&](const auto& own) {
        boost::pfr::for_each_field(own, [&](const auto& field) { add(field); });
      },
      op);
  return all;
}

Lineage lineage_of(const Node& node, size_t column) { return node.traits->lineage(node, column); }

double Node::bytes() const {
  double width = 0;
  for (const auto& type : types) {
    const auto physical = type.InternalType();
    if (duckdb::TypeIsConstantSize(physical)) {
      width += static_cast<double>(duckdb::GetTypeIdSize(physical));
    } else {
      width += physical == duckdb::PhysicalType::VARCHAR ? kTextBytes : kNestedBytes;
    }
  }
  return std::max(rows, 1.0) * width;
}

Plan make_node(Operator op, std::vector<Plan> inputs, std::optional<double> rows,
               std::string head_reason) {
  return complete(
      {.op = std::move(op), .inputs = std::move(inputs), .head_reason = std::move(head_reason)},
      rows);
}

Plan with_inputs(const Plan& node, std::vector<Plan> inputs) {
  if (inputs == node->inputs) return node;
  return complete({.op = node->op,
                   .inputs = std::move(inputs),
                   .head_reason = node->head_reason,
                   .annotations = node->annotations},
                  node->rows);
}

Plan annotate(const Plan& node, std::any value, std::string text) {
  auto copy = std::make_shared<Node>(*node);
  copy->annotations.push_back(std::make_shared<Annotation>(std::move(value), std::move(text)));
  return copy;
}

Plan select(Plan input, const Columns& columns) {
  if (columns == column_range(0, input->types.size())) return input;
  const auto* below =
      input->on_head() || !input->annotations.empty() ? nullptr : input->as<Project>();
  const bool fuses = below && std::ranges::all_of(below->expressions, [](const Expr& expression) {
                       return as_column(*expression).has_value();
                     });
  Project project;
  for (const size_t index : columns) {
    project.expressions.push_back(fuses ? below->expressions.at(index)
                                        : column(input->types, index));
  }
  if (fuses) input = input->inputs[0];
  return make_node(std::move(project), {std::move(input)});
}

Plan shared(Plan input) {
  return input->as<Shared>() ? input : make_node(Shared{}, {std::move(input)});
}

Plan transform_up(const Plan& plan, const std::function<Plan(const Plan&, const Plan&)>& rewrite) {
  std::map<Plan, Plan> rewritten;
  for_each_node(plan, [&](const Plan& node) {
    std::vector<Plan> inputs;
    inputs.reserve(node->inputs.size());
    for (const auto& input : node->inputs) inputs.push_back(rewritten.at(input));
    const Plan given = with_inputs(node, std::move(inputs));
    const Plan taken = at_node(given, [&] { return rewrite(given, node); });
    if (taken != given) check_same_columns(given, taken);
    rewritten[node] = taken == given ? given : inherit_annotations(*given, taken);
  });
  return rewritten.at(plan);
}

Plan transform_up(const Plan& plan, const std::function<Plan(const Plan&)>& rewrite) {
  return transform_up(plan, [&](const Plan& node, const Plan&) { return rewrite(node); });
}

void for_each_node(const Plan& plan, const std::function<void(const Plan&)>& visit) {
  std::set<const Node*> seen;
  const std::function<void(const Plan&)> descend = [&](const Plan& node) {
    if (!seen.insert(node.get()).second) return;
    for (const auto& input : node->inputs) descend(input);
    visit(node);
  };
  descend(plan);
}

}  // namespace scoter
