// What a statement takes and gives, found without running it.
#pragma once

#include <arrow/type_fwd.h>

#include "server/driver.hpp"
#include "session/controlled.hpp"

namespace scoter {

struct Shape {
  /// Null if they show only as it runs, or depend on the types of the values that will be bound.
  std::shared_ptr<arrow::Schema> columns;
  std::shared_ptr<arrow::Schema> parameters;
};

/// Binds a statement, with its arguments if they are known already. Throws its error.
Shape shape_of(ClientContext& context, const duckdb::SQLStatement& statement,
               const Arguments& arguments, Driver driver);

/// For a statement that can't be bound yet.
Shape unknown_shape(ClientContext& context, const duckdb::SQLStatement& statement, Driver driver);

}  // namespace scoter
