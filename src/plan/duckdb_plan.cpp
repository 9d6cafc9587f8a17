#include "plan/duckdb_plan.hpp"

namespace scoter {
namespace {

void add_operators(const LogicalOperator& op, std::vector<const LogicalOperator*>& all) {
  all.push_back(&op);
  for (const auto& child : op.children) add_operators(*child, all);
}

}  // namespace

std::vector<const LogicalOperator*> operators_of(const LogicalOperator& root) {
  std::vector<const LogicalOperator*> all;
  add_operators(root, all);
  return all;
}

}  // namespace scoter
