// One line of text for a node, for EXPLAIN and for errors.
#pragma once

#include "scoter/plan.hpp"

namespace scoter {

using Names = duckdb::vector<std::string>;  // which checks its bounds

/// One node's line, and the names of its columns.
struct Line {
  std::string text;
  Names names;
};

constexpr size_t kMostNameBytes = 48;

// Parts of lines, over an input whose columns have these names.
std::string show(const Expression& expression, const Names& input);
std::string show(const std::vector<Expr>& expressions, const Names& input);
std::string show(const Columns& columns, const Names& input);
std::string show(const std::vector<SortKey>& keys, const Names& input);
Names append(Names names, const std::vector<Expr>& expressions, const Names& input);
Names numbered(size_t count);
std::string marked(std::string_view name, bool partial);
std::string skipping(uint64_t offset);

std::string name_of(const Operator& op);
/// The line of a node whose inputs' columns have these names.
Line line_of(const Node& node, const std::vector<Names>& inputs);
/// `route` says from where or to where the rows go.
std::string describe_exchange(const Exchange& exchange, const std::string& route,
                              const Names& input);
/// The texts that rules have left on the plan's nodes `with_reason`.
std::vector<std::string> reasons_in(const Plan& plan);
/// The line of any node, even of a broken one.
std::string describe(const Node& node);

}  // namespace scoter
