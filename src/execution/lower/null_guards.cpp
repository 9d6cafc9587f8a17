#include "execution/lower/null_guards.hpp"

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/execution/operator/projection/physical_projection.hpp>
#include <duckdb/main/settings.hpp>

#include "scoter/expression.hpp"

namespace scoter {
namespace {

// A projection whose columns keep their names.
class InPlace final : public duckdb::LogicalExtensionOperator {
 public:
  InPlace(OwnedOperator child, const std::function<OwnedExpression(OwnedExpression)>& change) {
    for (size_t i = 0; i < child->types.size(); ++i)
      expressions.push_back(change(reference(child->types, i)));
    children.push_back(std::move(child));
    SetEstimatedCardinality(children[0]->estimated_cardinality);
    ResolveTypes();
  }

  Bindings GetColumnBindings() override { return children[0]->GetColumnBindings(); }
  std::string GetName() const override { return "PROJECTION"; }
  bool SupportSerialization() const override { return false; }
  duckdb::PhysicalOperator& CreatePlan(ClientContext&,
                                       duckdb::PhysicalPlanGenerator& planner) override {
    auto& child = planner.CreatePlan(*children[0]);
    auto& projection = planner.Make<duckdb::PhysicalProjection>(types, std::move(expressions),
                                                                estimated_cardinality);
    projection.children.push_back(child);
    return projection;
  }

 protected:
  void ResolveTypes() override {
    types.clear();
    for (const auto& expression : expressions) types.push_back(type_of(*expression));
  }
};

bool is_outer_range_join(ClientContext& context, LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_COMPARISON_JOIN) return false;
  const auto& join = op.Cast<duckdb::LogicalComparisonJoin>();
  const bool pads = join.join_type == JoinType::LEFT || join.join_type == JoinType::RIGHT ||
                    join.join_type == JoinType::OUTER;
  idx_t ranges = 0;
  const bool hashes =
      join.HasEquality(ranges) && !duckdb::Settings::Get<duckdb::PreferRangeJoinsSetting>(context);
  return pads && !hashes && ranges >= 2;
}

void flatten_nulls(DataChunk& input, duckdb::ExpressionState&, Vector& result) {
  const Vector& column = input.data[0];
  const bool is_null = column.GetVectorType() == duckdb::VectorType::CONSTANT_VECTOR &&
                       duckdb::ConstantVector::IsNull(column);
  if (is_null) {
    result.Reference(Value(column.GetType()));
  } else {
    result.Reference(column);
  }
  // A struct's fields may be such NULLs.
  if (is_null || column.GetType().InternalType() == duckdb::PhysicalType::STRUCT)
    result.Flatten(input.size());
}

duckdb::vector<OwnedExpression> only(OwnedExpression argument) {
  duckdb::vector<OwnedExpression> arguments;
  arguments.push_back(std::move(argument));
  return arguments;
}

OwnedExpression with_flat_nulls(OwnedExpression column) {
  const LogicalType type = type_of(*column);
  return make_uniq<duckdb::BoundFunctionExpression>(
      type, duckdb::ScalarFunction("scoter_flat_nulls", {type}, type, flatten_nulls),
      only(std::move(column)), nullptr);
}

// The join itself fails on making these NULL, so they pass through it inside a list.
bool needs_list(const LogicalType& type) {
  return type.InternalType() == duckdb::PhysicalType::STRUCT ||
         type.InternalType() == duckdb::PhysicalType::ARRAY;
}

OwnedExpression unwrapped(ClientContext& context, OwnedExpression list) {
  auto arguments = only(std::move(list));
  arguments.push_back(make_uniq<duckdb::BoundConstantExpression>(Value::BIGINT(1)));
  return bind_scalar(context, "list_extract", std::move(arguments));
}

void wrap_inputs(ClientContext& context, LogicalOperator& join) {
  for (auto& side : join.children) {
    if (std::ranges::none_of(side->types, needs_list)) continue;
    side->EstimateCardinality(context);
    side = make_uniq<InPlace>(std::move(side), [&](OwnedExpression column) {
      if (!needs_list(type_of(*column))) return column;
      return bind_scalar(context, "list_value", only(std::move(column)));
    });
  }
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(join, [&](OwnedExpression* expression) {
    duckdb::ExpressionIterator::VisitExpressionMutable<duckdb::BoundColumnRefExpression>(
        *expression, [&](duckdb::BoundColumnRefExpression& column, OwnedExpression& owner) {
          if (!needs_list(type_of(column))) return;
          column.return_type = LogicalType::LIST(type_of(column));
          owner = unwrapped(context, std::move(owner));
        });
  });
}

void guard_range_join(ClientContext& context, OwnedOperator& join) {
  join->EstimateCardinality(context);
  join->ResolveOperatorTypes();
  const Types types = join->types;
  wrap_inputs(context, *join);
  join->ResolveOperatorTypes();
  size_t position = 0;
  join = make_uniq<InPlace>(std::move(join), [&](OwnedExpression column) {
    auto safe = with_flat_nulls(std::move(column));
    return needs_list(types[position++]) ? unwrapped(context, std::move(safe)) : std::move(safe);
  });
}

bool has_several_sets(LogicalOperator& op) {
  return op.type == LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY &&
         op.Cast<duckdb::LogicalAggregate>().grouping_sets.size() > 1;
}

constexpr const char* kFlatName = "scoter_flat";

void flatten(DataChunk& input, duckdb::ExpressionState&, Vector& result) {
  result.Reference(input.data[0]);
  result.Flatten(input.size());
}

void make_flat(OwnedExpression& key) {
  if (key->GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION &&
      key->Cast<duckdb::BoundFunctionExpression>().function.name == kFlatName)
    return;
  const LogicalType type = type_of(*key);
  duckdb::ScalarFunction function(kFlatName, {type}, type, flatten);
  function.SetVolatile();  // or DuckDB calls it for one row of a constant
  key = make_uniq<duckdb::BoundFunctionExpression>(type, std::move(function), only(std::move(key)),
                                                   nullptr);
}

bool is_hashed(const duckdb::JoinCondition& condition) {
  return condition.comparison == duckdb::ExpressionType::COMPARE_EQUAL ||
         condition.comparison == duckdb::ExpressionType::COMPARE_NOT_DISTINCT_FROM;
}

bool hashes_a_list(const duckdb::JoinCondition& condition) {
  return is_hashed(condition) &&
         duckdb::TypeVisitor::Contains(type_of(*condition.left), [](const LogicalType& type) {
           return type.InternalType() == duckdb::PhysicalType::LIST ||
                  type.InternalType() == duckdb::PhysicalType::ARRAY;
         });
}

void put_in_arrays(DataChunk& input, duckdb::ExpressionState&, Vector& result) {
  Vector& values = duckdb::ArrayVector::GetEntry(result);
  duckdb::VectorOperations::Copy(input.data[0], values, input.size(), 0, 0);
  duckdb::FlatVector::Validity(result).Copy(duckdb::FlatVector::Validity(values), input.size());
}

// Arrays of one element compare as their elements do.
void guard_marks_by_lists(duckdb::JoinCondition& condition) {
  const LogicalType type = type_of(*condition.left);
  const auto is_list = [](const LogicalType& own) {
    return own.InternalType() == duckdb::PhysicalType::LIST;
  };
  if (type.id() == LogicalTypeId::ARRAY || !duckdb::TypeVisitor::Contains(type, is_list)) return;
  const LogicalType array = LogicalType::ARRAY(type, 1);
  duckdb::ScalarFunction function("scoter_in_array", {type}, array, put_in_arrays);
  function.SetVolatile();
  for (OwnedExpression* key : {&condition.left, &condition.right})
    *key =
        make_uniq<duckdb::BoundFunctionExpression>(array, function, only(std::move(*key)), nullptr);
}

void guard_list_keys(LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_COMPARISON_JOIN &&
      op.type != LogicalOperatorType::LOGICAL_DELIM_JOIN)
    return;
  auto& join = op.Cast<duckdb::LogicalComparisonJoin>();
  auto& conditions = join.conditions;
  if (join.join_type == JoinType::MARK && std::ranges::none_of(conditions, is_hashed))
    std::ranges::for_each(conditions, guard_marks_by_lists);
  if (std::ranges::none_of(conditions, hashes_a_list)) return;
  // The hashes are as flat as those of the first key.
  auto& first = *std::ranges::find_if(conditions, is_hashed);
  make_flat(first.left);
  make_flat(first.right);
}

bool is_guard(const LogicalOperator& op) { return dynamic_cast<const InPlace*>(&op) != nullptr; }

}  // namespace

void guard_nulls(ClientContext& context, OwnedOperator& plan) {
  if (is_guard(*plan)) return;
  for (auto& child : plan->children) guard_nulls(context, child);
  guard_list_keys(*plan);
  if (is_outer_range_join(context, *plan)) {
    guard_range_join(context, plan);
  } else if (has_several_sets(*plan) && !is_guard(*plan->children[0])) {
    OwnedOperator& input = plan->children[0];
    input->EstimateCardinality(context);
    input->ResolveOperatorTypes();
    input = make_uniq<InPlace>(std::move(input), with_flat_nulls);
  }
}

}  // namespace scoter
