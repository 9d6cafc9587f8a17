// Operators that give a lake's own ones their rows on the head, one after the other.
#pragma once

#include "scoter/expression.hpp"

namespace scoter {

struct NewFiles;
struct PlannedChange;

/// An operator that only passes on the rows of `input`.
duckdb::PhysicalOperator& passing_on(duckdb::PhysicalPlanGenerator& planner,
                                     duckdb::PhysicalOperator& input);

/// A projection, with its types.
OwnedOperator projected(duckdb::Binder& binder, OwnedOperator rows,
                        duckdb::vector<OwnedExpression> columns);

/// Builds steps, each of which waits for the one before. The last gives the statement's count.
class Steps {
 public:
  explicit Steps(duckdb::Binder& binder) : binder_(binder) {}

  /// All of a change runs on the head.
  void take_rows(const PlannedChange& change, OwnedOperator rows);
  /// An update deletes the rows with these ids. It needn't see their new values.
  void take_row_ids(const PlannedChange& change, const NewFiles& files, OwnedOperator ids);
  /// The change takes the files that `copy` has written, in place of its own.
  void take_files(const PlannedChange& change, const NewFiles& files, OwnedOperator copy);
  void give(OwnedOperator count);

  OwnedOperator finish() && { return std::move(last_); }

 private:
  using Attach = std::function<duckdb::PhysicalOperator&(duckdb::PhysicalPlanGenerator&,
                                                         duckdb::PhysicalOperator& input)>;

  void add(OwnedOperator input, std::vector<std::shared_ptr<void>> held, Attach attach);

  duckdb::Binder& binder_;
  OwnedOperator last_;
};

}  // namespace scoter
