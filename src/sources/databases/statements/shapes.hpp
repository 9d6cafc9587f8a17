// MySQL's shapes read as WKT, which lacks their SRID. A change that stores them again needs it.
#pragma once

#include "sources/databases/write/change.hpp"

namespace scoter {

/// For each column of shapes that the change fills: a value that is a source's shape as it stands
/// becomes its bytes. If it is only made from shapes, the query fails at one that has an SRID.
/// `values` refer to the columns of `query`, which is still the binder's plan.
void keep_srids(ClientContext& context, Change& change, duckdb::vector<OwnedExpression>& values,
                OwnedOperator& query);

}  // namespace scoter
