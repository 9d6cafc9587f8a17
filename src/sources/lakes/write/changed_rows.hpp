// The rows of an UPDATE or a MERGE, which several steps read.
#pragma once

#include "scoter/expression.hpp"

namespace scoter {

using Expressions = duckdb::vector<OwnedExpression>;

/// The columns of an operator, from position `first` on.
Expressions columns_of(LogicalOperator& op, size_t first = 0, size_t count = SIZE_MAX);

/// Rows that are computed once, for any number of readers.
class KeptRows {
 public:
  KeptRows(duckdb::Binder& binder, OwnedOperator rows);

  const Types& types() const { return types_; }
  OwnedOperator read() const;
  /// These expressions of the rows for which `condition` holds, which may be null. Both name the
  /// columns as the operator did that was kept.
  OwnedOperator read(OwnedExpression condition, Expressions columns) const;

  /// Makes the rows known to the readers in `plan`.
  OwnedOperator around(OwnedOperator plan) &&;

 private:
  duckdb::Binder& binder_;
  idx_t index_;
  Types types_;
  Bindings names_;
  OwnedOperator rows_;
};

/// One row for each value of the last two columns, if a join may have repeated them.
OwnedOperator once_for_each_id(duckdb::Binder& binder, OwnedOperator rows);

/// The number of the action that a MERGE takes for a row of its input, in the order of its map, or
/// NULL for none that changes anything.
OwnedExpression action_of_row(duckdb::LogicalMergeInto& merge);

}  // namespace scoter
