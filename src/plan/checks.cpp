#include "plan/checks.hpp"

#include "plan/aggregate_steps.hpp"
#include "plan/describe.hpp"
#include "plan/requirements.hpp"
#include "plan/table.hpp"

namespace scoter {
namespace {

// The expression or scan that makes a column's values, or else the number of a Head. Rules copy
// operators, but share these.
using Origin = std::pair<std::variant<const void*, size_t>, size_t>;

Origin origin_of(const Node& node, size_t index) {
  const auto input = [&](size_t column, size_t side = 0) {
    const Node& below = *node.inputs[side];
    return column < below.types.size() ? origin_of(below, column) : Origin{};
  };
  const size_t width = node.inputs.empty() ? 0 : node.inputs[0]->types.size();
  const auto appended = [&](const std::vector<Expr>& expressions) {
    return index < width ? input(index) : Origin{expressions[index - width].get(), 0};
  };
  return std::visit(
      Cases{[&](const Scan& scan) { return Origin{scan.table.get(), index}; },
            [&](const Head& head) { return Origin{head.number, index}; },
            [&](const Project& project) {
              const auto source = as_column(*project.expressions[index]);
              return source ? input(*source) : Origin{project.expressions[index].get(), 0};
            },
            [&](const Unnest& unnest) { return appended(unnest.expressions); },
            [&](const Window& window) { return appended(window.expressions); },
            [&](const Aggregate& aggregate) {
              if (index < aggregate.groups.size()) return input(aggregate.groups[index]);
              const size_t call = index - aggregate.groups.size();
              const bool is_result = call < aggregate.aggregates.size() && !gives_states(aggregate);
              return is_result ? Origin{aggregate.aggregates[call].get(), 0} : Origin{};
            },
            [&](const Join& join) {
              if (!keeps_left_columns(join.type)) return input(index, 1);
              if (index < width || !keeps_right_columns(join.type)) return input(index);
              return input(index - width, 1);
            },
            [&](const RowWise&) { return Origin{}; }, [&](const Write&) { return Origin{}; },
            [&](const Read&) { return Origin{}; },
            [&](const Custom& custom) {
              return contains(custom.unchanged, index) ? input(index) : Origin{};
            },
            [&](const auto&) { return input(index); }},
      node.op);
}

std::string show(const Types& types) {
  return duckdb::StringUtil::Join(types, types.size(), ", ", std::mem_fn(&LogicalType::ToString));
}

// The columns of its first input that an operator names outside of expressions.
Columns key_columns(const Operator& op) {
  const auto of_order = [](const std::vector<SortKey>& keys) {
    const auto columns = std::views::transform(keys, &SortKey::column);
    return Columns(columns.begin(), columns.end());
  };
  return std::visit(Cases{[](const Aggregate& aggregate) { return aggregate.groups; },
                          [](const Custom& custom) { return custom.unchanged; },
                          [](const KeyFilter& filter) { return Columns{filter.column}; },
                          [](const Write& write) { return write.partition_keys; },
                          [](const Repartition& repartition) { return repartition.keys; },
                          [&](const Sort& sort) { return of_order(sort.keys); },
                          [&](const TopN& top) { return of_order(top.keys); },
                          [&](const Exchange& exchange) {
                            const bool shuffles = exchange.kind == Exchange::Kind::shuffle;
                            return shuffles ? exchange.keys : of_order(exchange.merge_order);
                          },
                          [](const auto&) { return Columns{}; }},
                    op);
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

// Whether the node's rows come in the order of an ORDER BY at or below it.
bool keeps_sort(const Node& node) {
  if (const auto* exchange = node.as<Exchange>()) {
    return exchange->kind != Exchange::Kind::shuffle && keeps_sort(*node.inputs[0]);
  }
  if (const auto* scan = node.as<Scan>()) return scan->table->is_sorted();
  if (node.as<Sort>() || node.as<TopN>()) return true;
  const bool passes = node.as<Project>() || node.as<Filter>() || node.as<Limit>() ||
                      node.as<Unnest>() || node.as<Custom>() || node.as<Shared>();
  return passes && keeps_sort(*node.inputs[0]);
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
  for (const size_t key : key_columns(node.op)) require(key, input.size());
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
          if (read.return_type.InternalType() == input[read.index].InternalType()) return;
          throw PlanFault(node,
                          std::format("it reads column {} as {}, but that is {}", read.index,
                                      read.return_type.ToString(), input[read.index].ToString()));
        });
  }
}

void check_input_count(const Node& node) {
  const size_t given = node.inputs.size();
  const size_t wanted =
      std::visit(Cases{[&](const Scan&) { return std::min<size_t>(given, 1); },
                       [](const Read&) -> size_t { return 0; },
                       [](const Join&) -> size_t { return 2; }, [&](const Head&) { return given; },
                       [&](const Union&) { return std::max<size_t>(given, 2); },
                       [](const auto&) -> size_t { return 1; }},
                 node.op);
  if (given != wanted || std::ranges::count(node.inputs, nullptr) > 0) {
    throw duckdb::InvalidInputException("%s takes %d inputs, none of them null", name_of(node.op),
                                        wanted);
  }
}

void check_same_columns(const Plan& before, const Plan& after) {
  if (!after) throw PlanFault(*before, "it gave no plan");
  if (before->types != after->types) {
    throw PlanFault(*before, std::format("it changed the output columns from ({}) to ({})",
                                         show(before->types), show(after->types)));
  }
  std::vector<Origin> origins(before->types.size());
  for (size_t i = 0; i < origins.size(); ++i) origins[i] = origin_of(*before, i);
  for (size_t i = 0; i < origins.size(); ++i) {
    const Origin origin = origin_of(*after, i);
    if (origin == origins[i] || origin == Origin{}) continue;
    const auto moved = std::ranges::find(origins, origin);
    if (moved == origins.end()) continue;
    throw PlanFault(*before,
                    std::format("it changed the output columns: column {} now holds column {}", i,
                                moved - origins.begin()));
  }
  if (keeps_sort(*before) && !keeps_sort(*after)) {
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
