// Python functions in expressions. Binding turns a call of any of them into one of kPythonCall that
// holds the code, so no worker needs the function in its catalog, and SQL can't name other code.
#pragma once

#include "execution/python/code.hpp"

namespace scoter {

/// What a database needs to take plans with such calls.
void allow_python(duckdb::DatabaseInstance& database);

/// The entry for the head's catalog.
duckdb::ScalarFunction as_sql_function(PythonFunction function, ClientContext& context);

}  // namespace scoter
