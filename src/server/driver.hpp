// Arrow's JDBC driver gets some types wrong without an error, so it is shown others.
#pragma once

#include <arrow/type_fwd.h>

#include "scoter/duckdb.hpp"

namespace scoter {

std::shared_ptr<arrow::Schema> arrow_schema(ClientContext& context, const Types& types,
                                            const duckdb::vector<std::string>& names);

class Driver {
 public:
  /// By the header `user-agent`, in which the JDBC driver names only its gRPC.
  explicit Driver(std::string_view agent)
      : is_jdbc_(agent.find("grpc-java") != std::string::npos) {}

  bool is_jdbc() const { return is_jdbc_; }

  /// The types in which rows of these types are sent.
  Types columns(Types types) const;
  /// The schema in which parameters of these types are asked for.
  std::shared_ptr<arrow::Schema> parameters(ClientContext& context, Types types,
                                            const std::vector<std::string>& names) const;
  /// A parameter that came in that schema, in the type that a literal would have.
  Value argument(Value value) const;

 private:
  bool is_jdbc_;
};

}  // namespace scoter
