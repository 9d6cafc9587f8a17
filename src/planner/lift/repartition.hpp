#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// `scoter_repartition()` in DuckDB's tree. Its expressions are the keys. DuckDB runs it as
/// nothing.
class LogicalRepartition final : public duckdb::LogicalExtensionOperator {
 public:
  static constexpr const char* kName = "scoter_repartition";

  explicit LogicalRepartition(std::optional<size_t> own_count) : count(own_count) {}

  /// `op`, or null if it is another operator.
  static const LogicalRepartition* from(const LogicalOperator& op) {
    const bool is_one = op.type == TYPE && op.GetName() == kName;
    return is_one ? static_cast<const LogicalRepartition*>(&op) : nullptr;
  }

  std::string GetName() const override { return kName; }
  std::string GetExtensionName() const override { return kName; }
  Bindings GetColumnBindings() override { return children[0]->GetColumnBindings(); }

  void Serialize(duckdb::Serializer& out) const override {
    LogicalExtensionOperator::Serialize(out);
    out.WriteProperty(201, "count", count ? duckdb::optional_idx(*count) : duckdb::optional_idx());
    out.WriteProperty(202, "keys", expressions);
  }

  static duckdb::unique_ptr<LogicalRepartition> read(duckdb::Deserializer& in) {
    const auto count = in.ReadProperty<duckdb::optional_idx>(201, "count");
    auto op = make_uniq<LogicalRepartition>(count.IsValid() ? std::optional(count.GetIndex())
                                                            : std::nullopt);
    in.ReadProperty(202, "keys", op->expressions);
    return op;
  }

  duckdb::PhysicalOperator& CreatePlan(ClientContext&,
                                       duckdb::PhysicalPlanGenerator& planner) override {
    return planner.CreatePlan(*children[0]);
  }

  const std::optional<size_t> count;

 protected:
  void ResolveTypes() override { types = children[0]->types; }
};

inline bool repartitions(const LogicalOperator& plan) {
  return LogicalRepartition::from(plan) ||
         std::ranges::any_of(plan.children, [](const auto& child) { return repartitions(*child); });
}

}  // namespace scoter
