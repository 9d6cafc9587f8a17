#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// What a binder has looked up in the catalog.
struct Lookups {
  /// A view, macro or type of the user's.
  struct Definition {
    std::string sql;
    idx_t id = 0;  // which is higher for those that were made later
  };

  /// Fills itself in, from now on, with what `binder` and its children find.
  static std::shared_ptr<const Lookups> of(duckdb::Binder& binder);

  std::map<std::string, Definition> definitions;  // by kind and full name
  std::set<const duckdb::CatalogEntry*> tables;   // valid only in the binder's transaction
  std::set<std::string> table_functions;
};

}  // namespace scoter
