// One file from many tasks. Each encodes its rows as a file of their own, and gives its bytes as
// rows. So workers needn't reach the file's place, and the head only copies.
#pragma once

#include "plan/file_parts.hpp"
#include "scoter/operators.hpp"

namespace scoter {

constexpr std::string_view kParquetMark = "PAR1";

/// `copy` is DuckDB's operator with its input. Only the first part has a header.
OwnedOperator lower_part(ClientContext& context, OwnedOperator copy, bool is_first,
                         idx_t table_index);

OwnedOperator lower_join_parts(const JoinParts& parts, idx_t table_index);

}  // namespace scoter
