// The state of one lifting. lift.cpp decides what is lifted; the other files translate
// the operators of the allowlist.
#pragma once

#include "planner/lift/lift.hpp"

namespace scoter {

class Lifter {
 public:
  Lifter(const LogicalOperator& root, const ScanVerdicts& scans, const Portability& portability,
         const Snapshot& snapshot);

  /// A plan with the same columns as `op`, in the same order.
  Plan lift(LogicalOperator& op);

 private:
  // What a subtree reads from outside itself.
  struct Reach {
    bool tables = false;   // a scan that workers can run, or a repartition
    bool foreign = false;  // a scan of another extension
    bool outer = false;    // the distinct rows of an enclosing delim join
    std::set<idx_t> ctes;  // enclosing CTEs
  };

  // An input to which keys are appended as columns.
  class Keyed {
   public:
    explicit Keyed(Plan input) : input_(std::move(input)) {}
    size_t add(Expr key);
    Plan finish(const Lifter& lifter) const;

   private:
    Plan input_;
    std::vector<Expr> computed_;
  };

  const Reach& reach(const LogicalOperator& op);
  bool is_worth_lifting(const LogicalOperator& op);
  bool reads_rows_of_the_head(const LogicalOperator& op);
  std::string why_subtree_stays(const LogicalOperator& op) const;
  Plan translate(LogicalOperator& op);
  Head head_for(LogicalOperator& op, bool with_children) const;
  Plan head_subtree(LogicalOperator& op, std::string reason);
  Plan head_operator(LogicalOperator& op, std::string reason);
  Plan lift_cte(duckdb::LogicalMaterializedCTE& cte);

  /// Makes a node, on the head if one of its expressions needs that.
  Plan add(Operator op, std::vector<Plan> inputs, std::optional<double> rows = {}) const;
  static std::string serialize_without_children(LogicalOperator& op);
  static std::optional<double> rows_of(const LogicalOperator& op);
  static Expr positional(const Expression& expression, const Bindings& input);
  static std::vector<Expr> positional(const duckdb::vector<OwnedExpression>& expressions,
                                      LogicalOperator& input);
  static Columns kept(const duckdb::vector<idx_t>& projection_map, size_t width);

  Plan lift_get(duckdb::LogicalGet& get);
  Plan lift_filter(duckdb::LogicalFilter& op);
  Plan lift_row_wise(LogicalOperator& op);
  Plan lift_repartition(LogicalOperator& op);
  Plan lift_python_map(CustomOperator& op);
  Plan lift_write(duckdb::LogicalCopyToFile& copy);
  Plan lift_write_on_head(duckdb::LogicalCopyToFile& copy);
  Plan lift_sink_writer(LogicalOperator& op, const Custom& writer);
  static Write write_for(duckdb::LogicalCopyToFile& copy, std::string folder);
  std::string obstacle_to_encoding(const duckdb::LogicalCopyToFile& copy) const;
  std::string obstacle_to_writing(const Types& types) const;
  Plan lift_aggregate(duckdb::LogicalAggregate& op);
  Plan lift_distinct(duckdb::LogicalDistinct& op);
  Plan lift_window(LogicalOperator& op);
  Plan lift_sorted(LogicalOperator& op, const duckdb::vector<duckdb::BoundOrderByNode>& orders);
  Plan lift_limit(duckdb::LogicalLimit& op);
  Plan lift_sample(duckdb::LogicalSample& op);
  Plan distinct_rows(Plan input, const Columns& columns) const;

  Plan lift_recursion(duckdb::LogicalRecursiveCTE& cte);
  std::string why_recursion_stays(duckdb::LogicalRecursiveCTE& cte);
  bool is_order_seen(const LogicalOperator& op) const;
  const LogicalOperator* parent_of(const LogicalOperator& op) const;

  Plan lift_comparison_join(duckdb::LogicalComparisonJoin& op);
  Plan lift_any_join(duckdb::LogicalAnyJoin& op);
  Plan lift_set_operation(duckdb::LogicalSetOperation& op);
  std::array<Plan, 2> lift_delim_sides(duckdb::LogicalComparisonJoin& op);
  Plan finish_join(duckdb::LogicalJoin& op, Join join, Plan left, Plan right) const;
  std::pair<Plan, Columns> comparable_rows(Plan input, const Types& as, bool numbered) const;

  const ScanVerdicts& scans_;
  const Portability& portability_;
  const Snapshot& snapshot_;
  ClientContext& context_;
  std::map<const LogicalOperator*, size_t> numbers_;
  std::map<const LogicalOperator*, const LogicalOperator*> parents_;
  std::map<const LogicalOperator*, Reach> reaches_;
  std::map<idx_t, Plan> ctes_;
  const LogicalOperator* committed_ = nullptr;
  bool is_below_foreign_operator_ = false;  // an operator that may look for its own scans
  Plan outer_rows_;  // of the nearest enclosing delim join; null if that one stays on the head
};

/// The child of a delim join that reads the distinct rows of the other.
inline size_t dependent_side(const LogicalOperator& delim_join) {
  return delim_join.Cast<duckdb::LogicalComparisonJoin>().delim_flipped ? 0 : 1;
}

}  // namespace scoter
