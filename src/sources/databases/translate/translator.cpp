// Adds one operator to the statement of a source.
#include "plan/describe.hpp"
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/read/remote.hpp"
#include "sources/databases/sql/expressions.hpp"
#include "sources/databases/sql/searches.hpp"
#include "sources/databases/translate/joins.hpp"

namespace scoter {
namespace {

using Selects = std::vector<const Select*>;

// The constants of a long IN list, if `node` is what DuckDB joins in its place.
std::optional<std::vector<Value>> listed_values(const Node& node) {
  const auto* head = node.as<Head>();
  return head && head->listed ? std::optional(*head->listed) : std::nullopt;
}

bool picks_columns(const Project& project) {
  return std::ranges::all_of(project.expressions,
                             [](const Expr& each) { return as_column(*each).has_value(); });
}

Select write(const Project& project, const Node&, const Selects& inputs) {
  // A limit may stay above a projection, but computing with computed columns would repeat their
  // text.
  const Select& input = *inputs[0];
  const bool fits = !input.groups &&
                    (picks_columns(project) || std::ranges::all_of(input.columns, &Term::is_plain));
  Select select = fits ? input : input.nested();
  std::vector<Term> columns;
  columns.reserve(project.expressions.size());
  for (const auto& expression : project.expressions)
    columns.push_back(translate(*expression, select));
  select.columns = std::move(columns);
  return select;
}

Select write(const Filter& filter, const Node&, const Selects& inputs) {
  Select select = inputs[0]->filterable();
  for (const auto& predicate : filter.predicates) add_condition(select, *predicate);
  return select;
}

Select write(const Aggregate& aggregate, const Node&, const Selects& inputs) {
  if (!aggregate.sets.empty() || !aggregate.groupings.empty())
    throw Unpushable("grouping sets aren't pushed");
  if (aggregate.step != Aggregate::Step::whole)
    throw Unpushable("steps of an aggregate aren't pushed");
  Select select = inputs[0]->opened();
  std::vector<Term> columns;
  for (const size_t group : aggregate.groups)
    columns.push_back(select.key_of(select.columns[group]));
  for (const auto& call : aggregate.aggregates) {
    columns.push_back(translate_aggregate(call->Cast<BoundAggregateExpression>(), select));
  }
  select.columns = std::move(columns);
  select.groups = aggregate.groups.size();
  if (aggregate.groups.empty()) select.most_rows = 1;
  select.order.clear();
  select.table = nullptr;
  return select;
}

Select sorted(const Select& input, const std::vector<SortKey>& keys) {
  Select select = input.opened();
  select.order.clear();
  select.table = nullptr;
  for (const auto& [column, direction, nulls] : keys) {
    std::string how = direction == duckdb::OrderType::DESCENDING ? "DESC" : "ASC";
    // An index has its NULLs at one end, and can't give another order.
    if (select.columns[column].nullable)
      how += nulls == duckdb::OrderByNullType::NULLS_FIRST ? " NULLS FIRST" : " NULLS LAST";
    select.order.push_back({select.columns[column], std::move(how)});
  }
  return select;
}

Select limited(const Select& input, std::optional<uint64_t> limit, uint64_t offset) {
  Select select = input.is_limited() ? input.nested() : input;
  select.limit = limit;
  select.offset = offset;
  if (limit) select.most_rows = std::min(select.most_rows, static_cast<double>(*limit));
  select.table = nullptr;
  return select;
}

Select write(const Sort& sort, const Node&, const Selects& inputs) {
  return sorted(*inputs[0], sort.keys);
}

Select write(const TopN& top, const Node&, const Selects& inputs) {
  return limited(sorted(*inputs[0], top.keys), top.limit, top.offset);
}

Select write(const Limit& limit, const Node&, const Selects& inputs) {
  return limited(*inputs[0], limit.limit, limit.offset);
}

Select write(const Join& join, const Node& node, const Selects& inputs) {
  if (inputs.size() == 2) return join_selects(join, *inputs[0], *inputs[1], node.inputs[1]->rows);
  Select select = inputs[0]->filterable();
  const Term& key = select.columns[join.conditions[0].left];
  const auto values = listed_values(*node.inputs[1]).value_or(std::vector<Value>{});
  if (join.type == JoinType::SEMI) {
    add_comparison(select, key, ExpressionType::COMPARE_EQUAL, values);
  } else {
    select.columns.push_back(
        select.computed(is_among(select, key, values), LogicalTypeId::BOOLEAN, "mark"));
  }
  return select;
}

// Each branch in a subquery, because sources differ on where an ORDER BY or a LIMIT may stand.
Select write(const Union&, const Node& node, const Selects& inputs) {
  Select select{.source = inputs[0]->source};
  if (const size_t most = select.source.dialect().limits().union_terms; inputs.size() > most) {
    throw Unpushable(std::format("a union can have at most {} inputs", most));
  }
  for (size_t i = 0; i < node.types.size(); ++i) {
    const Term& first = inputs[0]->columns[i];
    Term& term = select.columns.emplace_back(
        select.computed(std::format("u.c{}", i), node.types[i], first.label));
    term.use = SourceColumn::Use::key;
    term.is_plain = true;
    term.is_sent_as_text = first.is_sent_as_text;
    term.origin = first.origin;
  }
  const auto branches = join(inputs, " UNION ALL ", [&](const Select* input) {
    Select branch = input->filterable();
    for (size_t i = 0; i < branch.columns.size(); ++i) {
      Term& term = branch.columns[i];
      if (term.is_sent_as_text != select.columns[i].is_sent_as_text)
        throw Unpushable(std::format("only some of its inputs send {} as text", term.label));
      const bool only_read = term.use == SourceColumn::Use::read;
      if (only_read) select.columns[i].use = term.use;
      term.sql =
          only_read ? select.spell("output", {term.value()}, term.value().type) : term.exact().text;
    }
    select.add_input(branch);
    select.most_rows += branch.most_rows;
    select.depth = std::max(select.depth, branch.depth + 1);
    select.joins = std::max(select.joins, branch.joins);
    return branch.inner_text();
  });
  select.from = std::format("({}) AS u", branches);
  for (Term& term : select.columns) select.materialize(term);
  return select;
}

// Its readers each get a copy, so it must give the same rows every time.
Select write(const Shared&, const Node& node, const Selects& inputs) {
  for_each_node(node.inputs[0], [](const Plan& inner) {
    if (inner->as<Limit>() || inner->as<TopN>())
      throw Unpushable("a limit that is read twice must keep the same rows");
  });
  return *inputs[0];
}

Select write(const auto&, const Node& node, const Selects&) {
  throw Unpushable(name_of(node.op) + " isn't pushed");
}

bool tests_a_list(const Node& node) {
  const auto* join = node.as<Join>();
  return join && (join->type == JoinType::MARK || join->type == JoinType::SEMI) &&
         !join->predicate && join->conditions.size() == 1 &&
         join->conditions[0].comparison == ExpressionType::COMPARE_EQUAL &&
         listed_values(*node.inputs[1]);
}

}  // namespace

Pushed Remote::take_over(const Plan& node, std::span<const Plan> scans) const {
  Selects inputs;
  for (const Plan& scan : scans.first(tests_a_list(*node) ? 1 : scans.size())) {
    const auto* below = scan ? scanned<Remote>(*scan) : nullptr;
    if (!below || below->system() != system()) return {};
    inputs.push_back(&below->select());
  }
  if (!select_.computes() && !(node->as<Project>() && picks_columns(*node->as<Project>())))
    return {.obstacle = "the source computes nothing"};
  try {
    Select select = std::visit([&](const auto& op) { return write(op, *node, inputs); }, node->op);
    select.check_limits();
    return {remote_scan(std::move(select), node)};
  } catch (const Unpushable& obstacle) {
    return {.obstacle = obstacle.what()};
  }
}

}  // namespace scoter
