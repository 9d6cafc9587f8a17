// The binder casts each value of a change to its column's type. Its errors name no column, and the
// source may hold more than that type does. So these take its casts away.
#pragma once

#include "sources/databases/driver/writing.hpp"

namespace scoter {

/// For a value that a projection computes. The change then casts it.
void uncast(ClientContext& context, OwnedExpression& value, const SourceColumn& column,
            const WritingDialect& dialect);

/// For a value that the binder has a reader of files give in the column's own type. Null unless
/// that would round, in which case the reader gives the file's own type or text from now on.
OwnedExpression all_digits_in(ClientContext& context, duckdb::LogicalGet& files, size_t place,
                              const SourceColumn& column, const WritingDialect& dialect);

/// Whether all rows of VALUES have DEFAULT in this place. Throws if only some do.
bool takes_default(const duckdb::LogicalExpressionGet& list, size_t place,
                   const SourceColumn& column);

/// Gives the values in this place the type in which they reach the column, or throws.
void recast(ClientContext& context, duckdb::LogicalExpressionGet& list, size_t place,
            const SourceColumn& column, const WritingDialect& dialect);

}  // namespace scoter
