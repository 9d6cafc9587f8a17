// The answers that several operators give.
#pragma once

#include "plan/traits.hpp"

namespace scoter {

/// Throws unless the node has this many inputs.
void require_inputs(const Node& node, size_t count);
const Node& only_input(const Node& node);
/// Throws unless all are there, and of that class if one is given.
void require_expressions(const std::vector<Expr>& expressions,
                         std::optional<duckdb::ExpressionClass> wanted = {});

Types with_types_of(Types types, const std::vector<Expr>& expressions);
Columns columns_of(const std::vector<SortKey>& keys);
double most_input_rows(const Node& node);
bool has_filtered_input(const Node& node);
/// Of an operator that doesn't promise to keep an order, and mostly does.
RowOrder order_in_parts(const Node& node);

Lineage same_column(const Node& node, size_t column);
Lineage filterable_column(const Node& node, size_t column);
Lineage unknown_column(const Node& node, size_t column);
/// For an operator that gives its input's columns, and then one for each of its expressions.
Lineage same_or_appended_column(const Node& node, size_t column);
/// For one that gives its first input's columns, and then others.
Lineage same_or_new_column(const Node& node, size_t column);

/// Each task needs all rows of the second input.
Missing second_beside_first(const Node& node);

/// In as many tasks as its first input, by no key.
Distribution anywhere(const Node& node, const std::vector<Distribution>& inputs);
Distribution same_distribution(const Node& node, const std::vector<Distribution>& inputs);
Distribution in_one_task(const Node& node, const std::vector<Distribution>& inputs);
/// Hash keys hold in the columns that have their values, and no others.
Distribution keys_follow_columns(const Node& node, const std::vector<Distribution>& inputs);

}  // namespace scoter
