#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// The same in every process for the same overload.
uint64_t signature(const duckdb::AggregateFunction& overload);
uint64_t signature(const duckdb::ScalarFunction& overload);
std::set<std::string> loaded_extensions(ClientContext& context);

/// The functions and extensions of a DuckDB instance.
struct Capabilities {
  std::set<uint64_t> signatures;  // one hash for each overload
  std::set<std::string> extensions;
  bool runs_python = false;

  static Capabilities of(ClientContext& context);

  /// Keeps what `other` has too.
  void intersect(const Capabilities& other);
};

}  // namespace scoter
