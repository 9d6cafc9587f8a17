#pragma once

#include <duckdb/planner/operator_extension.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {

/// Lets DuckDB read an operator back by `Op::read`, as it does to copy a CTE that it inlines.
template <class Op>
void allow_copies_of(duckdb::DBConfig& config) {
  struct Reader final : duckdb::OperatorExtension {
    Reader() {
      Bind = [](ClientContext&, duckdb::Binder&, duckdb::OperatorExtensionInfo*,
                duckdb::SQLStatement&) { return duckdb::BoundStatement(); };
    }
    std::string GetName() override { return Op::kName; }
    duckdb::unique_ptr<duckdb::LogicalExtensionOperator> Deserialize(
        duckdb::Deserializer& in) override {
      return Op::read(in);
    }
  };
  duckdb::OperatorExtension::Register(config, duckdb::make_shared_ptr<Reader>());
}

}  // namespace scoter
