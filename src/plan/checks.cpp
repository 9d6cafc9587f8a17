#include "plan/checks.hpp"

#include "plan/aggregate_steps.hpp"
#include "plan/describe.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

Lineage::Maker maker_of(const Node& node, size_t column) {
  const Lineage from = lineage_of(node, column);
  if (!from.input || from.step) return from.maker;
  const Node& input = *node.inputs[*from.input];
  return from.column < input.types.size() ? maker_of(input, from.column) : Lineage::Maker();
}

std::string show(const Types& types) {
  return duckdb::StringUtil::Join(types, types.size(), ", ", std::mem_fn(&LogicalType::ToString));
}

void check_exchange(const Node& node, const Exchange& exchange) {
  if (std::max(exchange.tasks.input, exchange.tasks.output) > Tasks::kMost) {
    throw PlanFault(node, std::format("a stage can have at most {} tasks", Tasks::kMost));
  }
  if (exchange.kind == Exchange::Kind::shuffle && exchange.keys.empty()) {
    throw PlanFault(node, "a shuffle needs a key");
  }
  if (!exchange.merge_order.empty() && !node.distribution.is_single()) {
    throw PlanFault(node, "only a gather into one task can merge sorted runs");
  }
}

}  // namespace

PlanFault::PlanFault(const Node& node, const std::string& problem)
    : std::runtime_error(std::format("at `{}`: {}", describe(node), problem)) {}

Plan at_node(const Plan& node, const std::function<Plan()>& rewrite) {
  try {
    return rewrite();
  } catch (const PlanFault&) {
    throw;
  } catch (const std::exception& error) {
    const std::string message = duckdb::ErrorData(error).RawMessage();
    throw PlanFault(*node, message.substr(0, message.find("\n\nStack Trace")));
  } catch (...) {
    throw PlanFault(*node, "it threw something that isn't a std::exception");
  }
}

void check_columns_exist(const Node& node) {
  Types input;
  for (const auto& side : node.inputs)
    input.insert(input.end(), side->types.begin(), side->types.end());
  const auto require = [&](size_t column, size_t width) {
    if (column < width) return;
    throw PlanFault(node, std::format("it reads column {} of an input with {}", column, width));
  };
  for (const size_t key : node.traits->key_columns) require(key, input.size());
  if (const auto* join = node.as<Join>()) {
    for (const auto& condition : join->conditions) {
      require(condition.left, node.inputs[0]->types.size());
      require(condition.right, node.inputs[1]->types.size());
    }
  }
  if (const auto* aggregate = node.as<Aggregate>(); aggregate && reads_states(*aggregate)) return;
  for (const auto& expression : expressions_of(node.op)) {
    duckdb::ExpressionIterator::VisitExpression<duckdb::BoundReferenceExpression>(
        *expression, [&](const auto& read) {
          require(read.index, input.size());
          if (type_of(read).InternalType() == input[read.index].InternalType()) return;
          throw PlanFault(node,
                          std::format("it reads column {} as {}, but that is {}", read.index,
                                      type_of(read).ToString(), input[read.index].ToString()));
        });
  }
}

void check_same_columns(const Plan& before, const Plan& after) {
  if (!after) throw PlanFault(*before, "it gave no plan");
  if (before->types != after->types) {
    throw PlanFault(*before, std::format("it changed the output columns from ({}) to ({})",
                                         show(before->types), show(after->types)));
  }
  std::vector<Lineage::Maker> makers(before->types.size());
  for (size_t i = 0; i < makers.size(); ++i) makers[i] = maker_of(*before, i);
  for (size_t i = 0; i < makers.size(); ++i) {
    const Lineage::Maker maker = maker_of(*after, i);
    if (maker == makers[i] || maker == Lineage::Maker{}) continue;
    const auto moved = std::ranges::find(makers, maker);
    if (moved == makers.end()) continue;
    throw PlanFault(*before,
                    std::format("it changed the output columns: column {} now holds column {}", i,
                                moved - makers.begin()));
  }
  if (before->order == RowOrder::sorted && after->order != RowOrder::sorted) {
    throw PlanFault(*before, "it lost the order of an ORDER BY");
  }
}

void check_rewritten(const Plan& before, const Plan& after) {
  check_same_columns(before, after);
  for_each_node(after, [](const Plan& node) {
    if (node->as<Read>() || node->as<KeyFilter>())
      throw PlanFault(*node, "only the planner makes Read nodes and key filters");
    check_columns_exist(*node);
    if (const auto* exchange = node->as<Exchange>()) check_exchange(*node, *exchange);
    if (const auto problem = impossibility(*node); !problem.empty())
      throw PlanFault(*node, problem);
  });
  if (after->distribution.is_replicated())
    throw PlanFault(*after, "only a join can use a broadcast");
}

}  // namespace scoter
