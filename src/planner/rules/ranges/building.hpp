// Small parts of plans and of expressions.
#pragma once

#include "scoter/rules.hpp"

namespace scoter {

/// Builds a projection that begins with some of the input's columns.
class Projection {
 public:
  Projection(Plan input, const Columns& first);
  explicit Projection(const Plan& input)
      : Projection(input, column_range(0, input->types.size())) {}

  /// Gives its column. An equal one that is there already serves.
  size_t add(OwnedExpression value);
  void append(OwnedExpression value) { project_.expressions.push_back(share(std::move(value))); }
  Plan finish() const;

 private:
  Plan input_;
  Project project_;
};

Plan filtered(const Plan& input, OwnedExpression condition, double rows);

// Text is compared as it is, without a collation.
OwnedExpression number(int64_t value);
OwnedExpression compare(OwnedExpression left, ExpressionType how, OwnedExpression right);
OwnedExpression join_by(ExpressionType conjunction, OwnedExpression left, OwnedExpression right);
OwnedExpression is_set(OwnedExpression value);
OwnedExpression call(const Snapshot& snapshot, const std::string& name, OwnedExpression left,
                     OwnedExpression right);
/// Under this name in EXPLAIN.
OwnedExpression called(std::string name, OwnedExpression value);
OwnedExpression literal(Value value);
OwnedExpression cast(const Snapshot& snapshot, OwnedExpression value, const LogicalType& type);
OwnedExpression or_null(OwnedExpression value, OwnedExpression condition);
duckdb::BoundOrderByNode ascending(OwnedExpression key);
Expr count_of_rows();
Expr aggregate_call(const Snapshot& snapshot, const std::string& name, OwnedExpression first,
                    OwnedExpression second);

}  // namespace scoter
