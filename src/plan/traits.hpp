// All that the planner needs to know of an operator. Each answers in its file in operators/.
#pragma once

#include "plan/describe.hpp"

namespace scoter {

/// An operator's own estimate of its rows, and the bounds within which DuckDB's replaces that.
struct Rows {
  double usual = 0;
  double least = 0;
  double most = std::numeric_limits<double>::infinity();

  static Rows about(double rows) { return {rows}; }
  static Rows at_most(double rows) { return {rows, 0, rows}; }
  static Rows exactly(double rows) { return {rows, rows, rows}; }
};

/// What a second run gives again, from the same input.
enum class Determinism : uint8_t {
  none,
  rows,           // the same rows, whatever the order of the input
  rows_in_order,  // and in the same order, if the input has it
  only_in_order,  // the same rows in the same order, but only if the input has it
};

/// Which inputs must have no rows, for the operator to give none and to have no effect.
enum class Empty : uint8_t { never, with_any_input, with_left, with_right, with_all_inputs };

/// For each input, the exchange that is missing above it.
using Missing = std::vector<std::optional<Exchange>>;

/// No default would be right for every operator, so leaving a field out doesn't compile.
template <class Operator>
struct Questions {
  Types types = Operator::must_answer;
  Lineage (*lineage)(const Node&, size_t column) = Operator::must_answer;
  /// The columns of its first input that it names outside of expressions.
  Columns key_columns = Operator::must_answer;
  Rows rows = Operator::must_answer;
  /// Whether anything at or below it drops rows by a condition.
  bool filtered = Operator::must_answer;
  RowOrder order = Operator::must_answer;
  /// What must happen before a worker gives the right answer: which rows must meet in one task.
  Missing missing = Operator::must_answer;
  /// How its rows then lie, from how those of its inputs then do.
  Distribution (*distribution)(const Node&,
                               const std::vector<Distribution>&) = Operator::must_answer;
  /// Whether replanning may give any of its input's rows to any task.
  bool takes_any_rows = Operator::must_answer;
  /// Whether the bytes of its inputs tell how much work it does.
  bool works_by_bytes = Operator::must_answer;
  /// Apart from that of its expressions.
  Determinism determinism = Operator::must_answer;
  Empty empty = Operator::must_answer;
  /// Its line in EXPLAIN.
  Line (*line)(const Node&, const std::vector<Names>& inputs) = Operator::must_answer;
};

using Answers = Questions<void>;
/// What a node keeps of them.
struct OperatorTraits : Answers {};

// The node has only its operator and its inputs so far. These throw if the two don't fit together.
Answers answers_of(const Scan& op, const Node& node);
Answers answers_of(const Head& op, const Node& node);
Answers answers_of(const Project& op, const Node& node);
Answers answers_of(const Filter& op, const Node& node);
Answers answers_of(const Unnest& op, const Node& node);
Answers answers_of(const RowWise& op, const Node& node);
Answers answers_of(const Join& op, const Node& node);
Answers answers_of(const Aggregate& op, const Node& node);
Answers answers_of(const Window& op, const Node& node);
Answers answers_of(const Sort& op, const Node& node);
Answers answers_of(const TopN& op, const Node& node);
Answers answers_of(const Limit& op, const Node& node);
Answers answers_of(const Union& op, const Node& node);
Answers answers_of(const Custom& op, const Node& node);
Answers answers_of(const Repartition& op, const Node& node);
Answers answers_of(const Write& op, const Node& node);
Answers answers_of(const Shared& op, const Node& node);
Answers answers_of(const Exchange& op, const Node& node);
Answers answers_of(const Read& op, const Node& node);
Answers answers_of(const KeyFilter& op, const Node& node);
Answers answers_of(const AssignRanges& op, const Node& node);
Answers answers_of(const Carry& op, const Node& node);
Answers answers_of(const AppendRow& op, const Node& node);
Answers answers_of(const PickQuantiles& op, const Node& node);
Answers answers_of(const IfLopsided& op, const Node& node);
Answers answers_of(const JoinParts& op, const Node& node);
Answers answers_of(const Recursion& op, const Node& node);
Answers answers_of(const LastRows& op, const Node& node);

}  // namespace scoter
