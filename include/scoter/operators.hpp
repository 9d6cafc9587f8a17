// The operators of a plan. Every key is a column: lifting computes it in a projection below.
#pragma once

#include "scoter/expression.hpp"

namespace scoter {

class Table;
struct Write;

/// Reads stored rows, with the filters and columns already chosen. A source's scan may have an
/// input with the keys that it should ask for.
struct Scan {
  std::shared_ptr<const Table> table;
  bool partitioned = false;  // false for a table too small to be worth several tasks

  /// The files and filters, as EXPLAIN shows them.
  std::string describe() const;
};

/// One of DuckDB's own operators, which only the head can run. Without inputs it stands for the
/// whole subtree.
struct Head {
  std::string name;  // as DuckDB's EXPLAIN shows it
  LogicalOperatorType type = LogicalOperatorType::LOGICAL_INVALID;
  Types types;
  /// All of its rows, if it is a list of constants such as that of a long IN. Otherwise null.
  std::shared_ptr<const std::vector<Value>> listed;
  size_t number = 0;                     // internal: its place in DuckDB's plan
  std::vector<Bindings> input_bindings;  // internal: how it names its inputs' columns
  /// For a COPY to one file, what workers would do to encode parts of it, with the file's path in
  /// place of a folder. Or null.
  std::shared_ptr<const Write> in_parts;
  uint64_t hash = 0;  // internal: of what it computes, so that plans compare
};

/// Gives one column for each expression.
struct Project {
  std::vector<Expr> expressions;
};

/// Keeps the rows for which all predicates hold.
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
  std::string serialized;  // internal
  Types types;
};

/// Gives the left input's columns and then the right's, as far as its type keeps them.
struct Join {
  enum class Form : uint8_t { cross, comparison, as_of, any };
  /// Compares a column of each input.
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
/// place of the aggregates. So does a meeting: a merge for which all states of a group must meet.
struct Aggregate {
  enum class Step : uint8_t { whole, partial, merge, final, meeting };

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
  bool partial = false;  // whether it sees only the rows of its own task
  Columns states;        // internal: the aggregates that give a state in place of a value
};

/// One column of an order.
struct SortKey {
  size_t column = 0;
  duckdb::OrderType direction = duckdb::OrderType::ASCENDING;
  duckdb::OrderByNullType nulls = duckdb::OrderByNullType::NULLS_LAST;
};

/// ORDER BY. Here and below, a `partial` operator works on each partition by itself.
struct Sort {
  std::vector<SortKey> keys;
  bool partial = false;
  bool in_ranges = false;  // whether each task's rows precede the next one's, and so may not move
};

/// ORDER BY with a limit.
struct TopN {
  std::vector<SortKey> keys;
  uint64_t limit = 0;
  uint64_t offset = 0;
  bool partial = false;
};

/// LIMIT and OFFSET.
struct Limit {
  std::optional<uint64_t> limit;
  uint64_t offset = 0;
  bool partial = false;
};

/// UNION ALL.
struct Union {
  bool ordered = true;       // whether all of one input's rows must precede the next one's
  bool interleaved = false;  // whether the query has it, and nothing can see its order
};

/// An operator of your own, with one input. custom_operators.hpp says how to register its code.
struct Custom {
  std::string name;
  std::string arguments;  // any bytes, for its factory
  Types types;            // of its output
  Columns unchanged;      // where it gives its input's value, so that hash keys there still hold
  /// Rows that agree on these must meet in one task. With no columns, all rows must.
  std::optional<Columns> partitioned_by;
  /// Each task's rows must come in this order. Put those keys first to get one group after another.
  std::vector<SortKey> sorted_by;
  bool keeps_order = true;  // in which it gets its rows
  /// Whether the same rows always give the same rows, in whichever order they may come. Then a lost
  /// task is redone by itself.
  bool repeats = false;
  /// If it calls a service, the head lends its tasks the secrets for this, as for Table::urls.
  std::string url;
  std::string secret_type;
};

/// Asks for a number of partitions, for equal keys to share one, or both. `enforce` turns it into
/// an exchange, or into nothing.
struct Repartition {
  Columns keys;
  std::optional<size_t> count;  // unset keeps the input's; 0 means the number of workers
};

/// Writes each partition to files that nobody sees yet, and gives their names to the head.
struct Write {
  /// Where the files wait: an absolute path or a URL. Without one, it gives their bytes instead.
  std::string folder;
  std::string format;      // for EXPLAIN
  std::string serialized;  // internal: DuckDB's COPY
  Types types;
  Columns partition_keys;              // of PARTITION_BY
  std::optional<double> most_folders;  // that those can make, where statistics tell
  bool is_for_a_lake = false;          // whose files lie in view of nobody until it lists them
};

/// Its input is computed once, however many parents the node has.
struct Shared {
  bool is_scratch = false;  // internal: its readers don't rely on which task has which rows
  Columns keys;             // internal: for an IfLopsided above it
};

/// WITH RECURSIVE. Its first input gives the first rows. The second makes more from the last ones,
/// until it gives none. Appends to each row the number of its step.
struct Recursion {
  size_t id = 0;
  bool is_distinct = false;  // UNION, which drops the rows that it has had
};

/// In the second input of the Recursion with this id: the rows that it gave last.
struct LastRows {
  size_t id = 0;
  Types types;
};

/// Internal. DuckDB narrows columns around joins, aggregates and sorts, and widens them again. This
/// is one such step. It keeps values apart, so rows that met by a key still do, but it changes
/// hashes. Or it is a last step with `bounds`, where a value's range picks its partition in place
/// of a hash.
struct Recode {
  LogicalType from;
  LogicalType to;
  std::optional<Value> least;  // which is subtracted from integers; none for text
  bool narrows = false;
  std::vector<Value> bounds;  // ascending: the least value of each range but the first

  bool operator==(const Recode& other) const;
};
/// The steps from a column's value to the value that is hashed. Mostly there are none.
using Recoding = std::vector<Recode>;

/// Pins the task counts below and above an exchange. Where one is unset the planner chooses, which
/// above a gather means one task. 0 means the number of workers.
struct Tasks {
  /// A shuffle has the square of its task count in partitions, and the head tracks them all.
  static constexpr size_t kMost = 10'000;

  std::optional<size_t> input;
  std::optional<size_t> output;
};

/// The only operator that moves rows.
struct Exchange {
  /// A spread hands the rows of one task to one task among several. A split cuts all rows into
  /// equal runs, in order.
  enum class Kind : uint8_t { gather, broadcast, shuffle, spread, split };

  /// Stands in `pinned_by` where the query itself asked for the exchange.
  static constexpr const char* kByRepartition = "(repartition)";

  Kind kind = Kind::gather;
  Columns keys;                      // of a shuffle
  std::vector<Recoding> recodings;   // for each key, or for none
  std::vector<SortKey> merge_order;  // of a gather whose partitions are sorted runs
  Tasks tasks;
  std::string pinned_by;     // the rule that set `tasks`; the planner fills this in
  bool by_estimate = false;  // whether a join's broadcast or shuffle may give way to true sizes
  bool pin_yields = false;   // whether `tasks` holds only where no other pin does
};

/// What cutting leaves of an exchange in the stage above it: the pages of an earlier stage. Only
/// adaptive rules see these.
struct Read {
  size_t stage = 0;
  Exchange::Kind kind = Exchange::Kind::gather;
  Types types;
  bool merges = false;  // whether the pages hold sorted runs, with a sort key after `types`
  bool sorted = false;  // whether the order must be kept even if insertion order needn't
  bool by_estimate = false;
  size_t partitions = 1;  // that a broadcast or a gather takes from each task
  /// Of all those pages, once that stage has finished. The node's `rows` are then exact too.
  std::optional<uint64_t> true_bytes;
};

/// Internal. Drops rows whose key an earlier stage hasn't written, and which a join above would
/// drop. It may let some of them pass. Only the planner makes these, once the plan is cut.
struct KeyFilter {
  size_t stage = 0;
  size_t key = 0;  // a column of that stage's output
  size_t column = 0;
  Recoding recoding;  // from the column's value to the key's
  bool nulls_match = false;
};

/// Internal. Appends two columns: in which of `count` even ranges of `keys` a row lies, and a
/// number for its partition if a bound cuts through that, or else -1. The bounds come from a sample
/// of its input, a scratch. Without keys, each task is a range.
struct AssignRanges {
  std::vector<SortKey> keys;
  size_t partition_keys = 0;  // the first ones. Without any, all rows are partition 0
  size_t count = 0;
  bool keeps_ties = false;  // in one range
  size_t stage = 0;         // of its input, once the plan is cut
};

/// Internal. Mends window functions that tasks have computed on pieces of a partition, by what its
/// second input tells of all pieces. ranges.hpp has the columns of both.
struct Carry {
  std::vector<Expr> functions;
  size_t width = 0;  // of the rows that they read
};

/// Internal. Appends the one row of its second input to each of the first. Unlike a join, it keeps
/// their order.
struct AppendRow {};

/// Internal. Takes two last columns: a list of values, and for each how many are at most as large.
/// The column before has the count of all. Gives an aggregate's quantiles in place of the three.
struct PickQuantiles {
  Aggregate of;  // with only that call, as it read its own input
};

/// Internal. Its input shares large groups out among tasks, at a price. If the scratch below shows
/// that no group is large, one operator over a shuffle takes the place of all that.
struct IfLopsided {
  std::variant<Window, Aggregate> otherwise;
  size_t stage = 0;  // of the scratch, once the plan is cut
};

/// Internal. Makes one file of the bytes that a Write gives.
struct JoinParts {
  std::string path;
  std::string format;
  Types types;  // of the COPY
};

/// What a node does.
using Operator = std::variant<Scan, Head, Project, Filter, Unnest, RowWise, Join, Aggregate, Window,
                              Sort, TopN, Limit, Union, Custom, Repartition, Write, Shared,
                              Exchange, Read, KeyFilter, AssignRanges, Carry, AppendRow,
                              PickQuantiles, IfLopsided, JoinParts, Recursion, LastRows>;

/// All expressions that an operator holds.
std::vector<Expr> expressions_of(const Operator& op);

/// Whether a join of this type gives its left input's columns.
bool keeps_left_columns(JoinType type);
/// Whether a join of this type gives its right input's columns.
bool keeps_right_columns(JoinType type);

/// The columns of a window function's PARTITION BY.
Columns partition_columns(const Expression& window);

/// Whether a window function's result depends on the order in which its rows arrive, as that of
/// `row_number() OVER ()` does.
bool follows_input_order(const Expr& window);

}  // namespace scoter
