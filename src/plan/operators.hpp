// The operators of a plan. Every key is a column: lifting computes it in a projection below.
#pragma once

#include "plan/expression.hpp"
#include "plan/table.hpp"

namespace scoter {

struct Scan {
  std::shared_ptr<const Table> table;
  bool partitioned = false;  // false for a table too small to be worth several tasks
};

/// One of DuckDB's own operators, which only the head can run. Without inputs it stands for the
/// whole subtree.
struct Head {
  LogicalOperator* original = nullptr;
  Types types;
  std::vector<Bindings> input_bindings;  // the names by which `original` knows its inputs' columns
};

struct Project {
  std::vector<Expr> expressions;
};

struct Filter {
  std::vector<Expr> predicates;
};

/// Appends the elements of lists to the input's columns.
struct Unnest {
  std::vector<Expr> expressions;
};

/// A DuckDB operator that treats each row on its own, such as a lateral table function.
struct RowWise {
  std::string name;
  std::string serialized;
  Types types;
};

/// Gives the left input's columns and then the right's, as far as its type keeps them.
struct Join {
  enum class Form : uint8_t { cross, comparison, as_of, any };
  struct Condition {
    size_t left = 0;
    size_t right = 0;
    ExpressionType comparison = ExpressionType::COMPARE_EQUAL;
  };

  JoinType type = JoinType::INNER;
  Form form = Form::comparison;
  std::vector<Condition> conditions;
  Expr predicate;               // over both inputs' columns; may be null
  Types correlated_types;       // of a correlated mark join's leading conditions
  bool build_filtered = false;  // whether a Bloom filter of the right side may pay
  bool loops = false;  // which of DuckDB's two as-of joins runs: they disagree on NULL keys
};

/// Gives the groups, the aggregates and then the groupings. A partial or merge step gives states in
/// place of the aggregates.
struct Aggregate {
  enum class Step : uint8_t { whole, partial, merge, final };

  Columns groups;
  std::vector<Expr> aggregates;    // in every step as they read the input of the first
  std::vector<Columns> sets;       // grouping sets, as indexes of `groups`; none for a plain one
  std::vector<Columns> groupings;  // the arguments of each GROUPING(), likewise
  std::vector<std::shared_ptr<const duckdb::BaseStatistics>> group_statistics;
  Step step = Step::whole;
  size_t first_state = 0;  // where a merge or final step finds the states in its input
};

/// Appends window functions to the input's columns.
struct Window {
  std::vector<Expr> expressions;
};

struct SortKey {
  size_t column = 0;
  duckdb::OrderType direction = duckdb::OrderType::ASCENDING;
  duckdb::OrderByNullType nulls = duckdb::OrderByNullType::NULLS_LAST;
};

// A `partial` operator works on each partition by itself.
struct Sort {
  std::vector<SortKey> keys;
  bool partial = false;
};

struct TopN {
  std::vector<SortKey> keys;
  uint64_t limit = 0;
  uint64_t offset = 0;
  bool partial = false;
};

struct Limit {
  std::optional<uint64_t> limit;
  uint64_t offset = 0;
  bool partial = false;
};

/// UNION ALL.
struct Union {
  bool ordered = true;  // whether all of one input's rows must precede the next one's
};

/// Its input is computed once, however many parents the node has.
struct Shared {};

/// The only operator that moves rows.
struct Exchange {
  enum class Kind : uint8_t { gather, broadcast, shuffle };

  Kind kind = Kind::gather;
  Columns keys;                        // of a shuffle
  std::vector<SortKey> merge_order;    // of a gather whose partitions are sorted runs
  std::optional<size_t> output_tasks;  // unset: the planner chooses

  static Exchange gather(std::optional<size_t> tasks = 1) { return {.output_tasks = tasks}; }
  static Exchange broadcast() { return {.kind = Kind::broadcast}; }
  static Exchange shuffle(Columns keys) { return {.kind = Kind::shuffle, .keys = std::move(keys)}; }
};

/// What cutting leaves of an exchange in the stage above it: the pages of an earlier stage.
struct Read {
  size_t stage = 0;
  Exchange::Kind kind = Exchange::Kind::gather;
  Types types;
  bool merges = false;  // whether the pages hold sorted runs, with a sort key after `types`
  bool sorted = false;  // whether the order must be kept even if insertion order needn't
};

using Operator = std::variant<Scan, Head, Project, Filter, Unnest, RowWise, Join, Aggregate, Window,
                              Sort, TopN, Limit, Union, Shared, Exchange, Read>;

std::vector<Expr> expressions_of(const Operator& op);

bool keeps_left_columns(JoinType type);
bool keeps_right_columns(JoinType type);

/// The columns of a window function's PARTITION BY.
Columns partition_columns(const Expression& window);

/// Whether a window function's result depends on the order in which its rows arrive, as that of
/// `row_number() OVER ()` does.
bool follows_input_order(const Expr& window);

}  // namespace scoter
