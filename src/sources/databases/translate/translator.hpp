#pragma once

#include "scoter/plan.hpp"
#include "sources/databases/sql/select.hpp"

namespace scoter {

/// Turns subtrees into statements of their source, and remembers each.
class Translator {
 public:
  struct Outcome {
    std::optional<Select> select;
    std::string reason;  // why not, if all of the node's inputs are in one source
  };

  const Outcome& translate(const Plan& node);

 private:
  std::map<Plan, Outcome> outcomes_;
};

bool reads_a_source(const Plan& plan);
/// Sides that are both statements of one source.
Select join_selects(const Join& join, const Select& left, const Select& right, double right_rows);
/// The constants of a long IN list, if `node` is what DuckDB joins in its place.
std::optional<std::vector<Value>> listed_values(const Node& node);

}  // namespace scoter
