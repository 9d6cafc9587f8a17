// DuckDB has no rights. But a transaction remembers which database each name meant when it began,
// so that of a user gets stand-ins for those that it may not use. That covers every way to name
// one: a table, a view, a macro, or a function's argument.
#pragma once

#include <duckdb/main/attached_database.hpp>

#include "server/user.hpp"

namespace scoter {

/// A database of the same name, in which nothing can be looked up.
duckdb::shared_ptr<duckdb::AttachedDatabase> stand_in_for(ClientContext& context,
                                                          const duckdb::AttachedDatabase& database);

/// From now on, the connection finds these in place of the real ones. If its default database is
/// among them, it gets one of the user's.
void bar_catalogs(ClientContext& context,
                  std::vector<duckdb::shared_ptr<duckdb::AttachedDatabase>> stand_ins,
                  const Rights& rights);

/// DuckDB's listings go through all databases. This keeps the others' rows out of a bound plan.
void filter_listings(ClientContext& context, OwnedOperator& plan, const Rights::Names& catalogs);

}  // namespace scoter
