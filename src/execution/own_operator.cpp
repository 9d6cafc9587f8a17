#include "execution/own_operator.hpp"

namespace scoter {
namespace {

class OwnOperator final : public duckdb::LogicalExtensionOperator {
 public:
  OwnOperator(std::string name, Types own_types, idx_t table_index, MakePhysical make)
      : name_(std::move(name)),
        types_(std::move(own_types)),
        table_index_(table_index),
        make_(std::move(make)) {}

  std::string GetName() const override { return name_; }
  bool SupportSerialization() const override { return false; }
  duckdb::vector<idx_t> GetTableIndex() const override { return {table_index_}; }
  Bindings GetColumnBindings() override {
    return GenerateColumnBindings(table_index_, types_.size());
  }

  duckdb::PhysicalOperator& CreatePlan(ClientContext&,
                                       duckdb::PhysicalPlanGenerator& planner) override {
    auto& op = make_(planner);
    op.estimated_cardinality = estimated_cardinality;
    for (const auto& child : children) op.children.push_back(planner.CreatePlan(*child));
    return op;
  }

 protected:
  void ResolveTypes() override { types = types_; }

 private:
  std::string name_;
  Types types_;
  idx_t table_index_;
  MakePhysical make_;
};

}  // namespace

OwnedOperator own_operator(std::string name, Types types, idx_t table_index, MakePhysical make) {
  return make_uniq<OwnOperator>(std::move(name), std::move(types), table_index, std::move(make));
}

}  // namespace scoter
