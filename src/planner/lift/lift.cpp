#include "planner/lift/lifter.hpp"

#include "plan/python_calls.hpp"
#include "planner/lift/foreign_scans.hpp"
#include "planner/lift/operator_hash.hpp"
#include "planner/lift/repartition.hpp"

namespace scoter {
namespace {

using Type = LogicalOperatorType;

// No source's statement has room for a longer list.
constexpr size_t kMostListed = 500'000;

std::shared_ptr<const std::vector<Value>> constants_of(const LogicalOperator& op) {
  if (op.type != Type::LOGICAL_CHUNK_GET || op.types.size() != 1) return nullptr;
  const auto& rows = *op.Cast<duckdb::LogicalColumnDataGet>().collection;
  if (rows.Count() == 0 || rows.Count() > kMostListed) return nullptr;
  auto values = std::make_shared<std::vector<Value>>();
  for (const auto& chunk : rows.Chunks()) {
    for (idx_t row = 0; row < chunk.size(); ++row) values->push_back(chunk.GetValue(0, row));
  }
  return values;
}

}  // namespace

Plan lift(LogicalOperator& root, const ScanVerdicts& scans, const Portability& portability,
          const Snapshot& snapshot) {
  return Lifter(root, scans, portability, snapshot).lift(root);
}

Lifter::Lifter(const LogicalOperator& root, const ScanVerdicts& scans,
               const Portability& portability, const Snapshot& snapshot)
    : scans_(scans), portability_(portability), snapshot_(snapshot), context_(*snapshot.context) {
  for (const auto* op : operators_of(root)) {
    numbers_.emplace(op, numbers_.size());
    for (const auto& child : op->children) parents_[child.get()] = op;
  }
}

Plan Lifter::lift(LogicalOperator& op) {
  if (!is_worth_lifting(op)) return head_subtree(op, why_subtree_stays(op));
  if (reads_rows_of_the_head(op)) return head_operator(op, "it is part of a recursive step");
  if (is_below_foreign_operator_ && reach(op).foreign)
    return head_operator(op, "another extension may look for its scan below this");
  auto plan = translate(op);
  if (plan->types != op.types) {
    throw duckdb::NotImplementedException("Scoter misread the columns of %s", op.GetName());
  }
  return plan;
}

const Lifter::Reach& Lifter::reach(const LogicalOperator& op) {
  if (const auto known = reaches_.find(&op); known != reaches_.end()) return known->second;
  Reach own;
  for (size_t i = 0; i < op.children.size(); ++i) {
    const Reach& child = reach(*op.children[i]);
    own.tables |= child.tables;
    own.foreign |= child.foreign;
    own.outer |= child.outer && (op.type != Type::LOGICAL_DELIM_JOIN || i != dependent_side(op));
    own.ctes.insert(child.ctes.begin(), child.ctes.end());
  }
  if (const auto scan = scans_.find(&op); scan != scans_.end()) {
    own.tables |= scan->second.table != nullptr;
  }
  if (op.type == Type::LOGICAL_GET && op.children.empty())
    own.foreign = !own.tables && !is_duckdbs_scan(op.Cast<duckdb::LogicalGet>());
  own.tables |= snapshot_.worker_count > 0 && LogicalRepartition::from(op);
  if (op.type == Type::LOGICAL_DELIM_GET) own.outer = true;
  if (op.type == Type::LOGICAL_CTE_REF) own.ctes.insert(op.Cast<duckdb::LogicalCTERef>().cte_index);
  if (op.type == Type::LOGICAL_MATERIALIZED_CTE || op.type == Type::LOGICAL_RECURSIVE_CTE) {
    own.ctes.erase(op.Cast<duckdb::LogicalCTE>().table_index);
  }
  return reaches_[&op] = std::move(own);
}

bool Lifter::is_worth_lifting(const LogicalOperator& op) {
  const Reach& own = reach(op);
  return own.tables || (own.outer && outer_rows_) ||
         std::ranges::any_of(own.ctes, [&](idx_t cte) { return ctes_.contains(cte); });
}

// The working table of a recursion that stays on the head exists only inside DuckDB's operator, and
// so does everything that is computed from it.
bool Lifter::reads_rows_of_the_head(const LogicalOperator& op) {
  const Reach& own = reach(op);
  return (own.outer && !outer_rows_) ||
         std::ranges::any_of(own.ctes, [&](idx_t cte) { return !ctes_.contains(cte); });
}

std::string Lifter::why_subtree_stays(const LogicalOperator& op) const {
  if (const auto scan = scans_.find(&op); scan != scans_.end() && op.children.empty()) {
    return scan->second.head_reason;
  }
  if (op.type == Type::LOGICAL_CTE_REF) return "it reads rows that only the head has";
  return op.children.empty() ? "constant rows are made once" : why_subtree_stays(*op.children[0]);
}

Plan Lifter::translate(LogicalOperator& op) {
  const auto expressions = [&] { return positional(op.expressions, *op.children[0]); };
  const auto input = [&](size_t index = 0) { return lift(*op.children[index]); };
  switch (op.type) {
    case Type::LOGICAL_GET:
      return lift_get(op.Cast<duckdb::LogicalGet>());
    case Type::LOGICAL_PROJECTION:
      return add(Project{expressions()}, {input()});
    case Type::LOGICAL_FILTER:
      return lift_filter(op.Cast<duckdb::LogicalFilter>());
    case Type::LOGICAL_UNNEST:
      return add(Unnest{expressions()}, {input()});
    case Type::LOGICAL_PIVOT:
      return lift_row_wise(op);
    case Type::LOGICAL_AGGREGATE_AND_GROUP_BY:
      return lift_aggregate(op.Cast<duckdb::LogicalAggregate>());
    case Type::LOGICAL_DISTINCT:
      return lift_distinct(op.Cast<duckdb::LogicalDistinct>());
    case Type::LOGICAL_WINDOW:
      return lift_window(op);
    case Type::LOGICAL_ORDER_BY:
      return lift_sorted(op, op.Cast<duckdb::LogicalOrder>().orders);
    case Type::LOGICAL_TOP_N:
      return lift_sorted(op, op.Cast<duckdb::LogicalTopN>().orders);
    case Type::LOGICAL_LIMIT:
      return lift_limit(op.Cast<duckdb::LogicalLimit>());
    case Type::LOGICAL_SAMPLE:
      return lift_sample(op.Cast<duckdb::LogicalSample>());
    case Type::LOGICAL_COMPARISON_JOIN:
    case Type::LOGICAL_ASOF_JOIN:
    case Type::LOGICAL_DELIM_JOIN:
      return lift_comparison_join(op.Cast<duckdb::LogicalComparisonJoin>());
    case Type::LOGICAL_ANY_JOIN:
      return lift_any_join(op.Cast<duckdb::LogicalAnyJoin>());
    case Type::LOGICAL_CROSS_PRODUCT:
      return add(Join{.form = Join::Form::cross}, {input(0), input(1)}, rows_of(op));
    case Type::LOGICAL_UNION:
    case Type::LOGICAL_EXCEPT:
    case Type::LOGICAL_INTERSECT:
      return lift_set_operation(op.Cast<duckdb::LogicalSetOperation>());
    case Type::LOGICAL_MATERIALIZED_CTE:
      return lift_cte(op.Cast<duckdb::LogicalMaterializedCTE>());
    case Type::LOGICAL_CTE_REF:
      return ctes_.at(op.Cast<duckdb::LogicalCTERef>().cte_index);
    case Type::LOGICAL_DELIM_GET:
      return outer_rows_;
    case Type::LOGICAL_RECURSIVE_CTE:
      return lift_recursion(op.Cast<duckdb::LogicalRecursiveCTE>());
    case Type::LOGICAL_POSITIONAL_JOIN:
      return head_operator(op, "a row's position is known only in the whole input");
    case Type::LOGICAL_INSERT:
    case Type::LOGICAL_UPDATE:
    case Type::LOGICAL_DELETE:
    case Type::LOGICAL_MERGE_INTO:
    case Type::LOGICAL_CREATE_TABLE:
      return head_operator(op, "the head writes");
    case Type::LOGICAL_COPY_TO_FILE:
      return &op == committed_ ? lift_write(op.Cast<duckdb::LogicalCopyToFile>())
                               : lift_write_on_head(op.Cast<duckdb::LogicalCopyToFile>());
    case Type::LOGICAL_EXTENSION_OPERATOR:
      if (LogicalRepartition::from(op)) return lift_repartition(op);
      if (const auto* writer = &op == committed_ ? dynamic_cast<CustomOperator*>(&op) : nullptr)
        return lift_sink_writer(op, writer->custom());
      if (op.GetName().starts_with(kPythonOperator))
        return lift_python_map(dynamic_cast<CustomOperator&>(op));
      if (op.GetName() == kLakeStepName) {
        committed_ = op.children[0].get();
        return head_operator(op, "the lake's extension changes its table");
      }
      if (op.GetName() != kCommitName) return head_operator(op, "workers don't run this operator");
      committed_ = op.children[0].get();
      return head_operator(op, "it moves the finished files into view");
    default:
      return head_operator(op, "workers don't run this operator");
  }
}

Head Lifter::head_for(LogicalOperator& op, bool with_children) const {
  Head head{op.GetName(), op.type, op.types, constants_of(op), numbers_.at(&op)};
  head.hash = hash_of_operator(op, with_children);
  return head;
}

Plan Lifter::head_subtree(LogicalOperator& op, std::string reason) {
  const auto rows = static_cast<double>(op.EstimateCardinality(context_));
  return make_node(head_for(op, /*with_children=*/true), {}, rows, std::move(reason));
}

Plan Lifter::head_operator(LogicalOperator& op, std::string reason) {
  Head head = head_for(op, /*with_children=*/false);
  std::vector<Plan> inputs;
  const Plan enclosing = outer_rows_;
  const bool was_below = is_below_foreign_operator_;
  is_below_foreign_operator_ |= !takes_any_input(op);
  for (size_t i = 0; i < op.children.size(); ++i) {
    if (op.type == Type::LOGICAL_DELIM_JOIN && i == dependent_side(op)) outer_rows_ = nullptr;
    head.input_bindings.push_back(op.children[i]->GetColumnBindings());
    inputs.push_back(lift(*op.children[i]));
    outer_rows_ = enclosing;
  }
  is_below_foreign_operator_ = was_below;
  return make_node(std::move(head), std::move(inputs), rows_of(op), std::move(reason));
}

Plan Lifter::lift_cte(duckdb::LogicalMaterializedCTE& cte) {
  auto definition = shared(lift(*cte.children[0]));
  ctes_[cte.table_index] = std::move(definition);
  auto body = lift(*cte.children[1]);
  ctes_.erase(cte.table_index);
  return body;
}

Plan Lifter::add(Operator op, std::vector<Plan> inputs, std::optional<double> rows) const {
  std::string obstacle;
  for (const auto& expression : expressions_of(op)) {
    if (obstacle.empty()) obstacle = portability_.obstacle(*expression);
  }
  return make_node(std::move(op), std::move(inputs), rows, std::move(obstacle));
}

// DuckDB leaves a 0 on operators that it made after it had estimated the others.
std::optional<double> Lifter::rows_of(const LogicalOperator& op) {
  if (!op.has_estimated_cardinality || op.estimated_cardinality == 0) return std::nullopt;
  return static_cast<double>(op.estimated_cardinality);
}

Expr Lifter::positional(const Expression& expression, const Bindings& input) {
  auto copy = expression.Copy();
  duckdb::ExpressionIterator::VisitExpressionMutable<duckdb::BoundColumnRefExpression>(
      copy, [&](auto& column, OwnedExpression& owner) {
        const auto found = std::ranges::find(input, column.binding);
        if (found == input.end()) {
          throw duckdb::NotImplementedException("Scoter can't find the column %s", column.alias);
        }
        owner = make_uniq<duckdb::BoundReferenceExpression>(
            column.alias, type_of(column), static_cast<idx_t>(found - input.begin()));
      });
  return share(std::move(copy));
}

std::vector<Expr> Lifter::positional(const duckdb::vector<OwnedExpression>& expressions,
                                     LogicalOperator& input) {
  const Bindings bindings = input.GetColumnBindings();
  std::vector<Expr> converted;
  converted.reserve(expressions.size());
  for (const auto& expression : expressions) converted.push_back(positional(*expression, bindings));
  return converted;
}

Columns Lifter::kept(const duckdb::vector<idx_t>& projection_map, size_t width) {
  if (projection_map.empty()) return column_range(0, width);
  return {projection_map.begin(), projection_map.end()};
}

size_t Lifter::Keyed::add(Expr key) {
  if (const auto existing = as_column(*key)) return *existing;
  const auto same = std::ranges::find_if(
      computed_, [&](const Expr& other) { return !key->IsVolatile() && key->Equals(*other); });
  const auto index = static_cast<size_t>(same - computed_.begin());
  if (same == computed_.end()) computed_.push_back(std::move(key));
  return input_->types.size() + index;
}

Plan Lifter::Keyed::finish(const Lifter& lifter) const {
  if (computed_.empty()) return input_;
  Project project;
  for (size_t i = 0; i < input_->types.size(); ++i) {
    project.expressions.push_back(column(input_->types, i));
  }
  project.expressions.insert(project.expressions.end(), computed_.begin(), computed_.end());
  return lifter.add(std::move(project), {input_});
}

}  // namespace scoter
