#include "sources/datasets/scan_filters.hpp"

#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/constant_filter.hpp>
#include <duckdb/planner/filter/in_filter.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>

#include "scoter/conditions.hpp"

namespace scoter {
namespace {

using FilterKind = duckdb::TableFilterType;

std::optional<ColumnTest> as_column_test(const duckdb::TableFilter& filter, size_t column) {
  using enum ExpressionType;
  if (filter.filter_type == FilterKind::IS_NULL) return ColumnTest{column, OPERATOR_IS_NULL};
  if (filter.filter_type == FilterKind::IS_NOT_NULL)
    return ColumnTest{column, OPERATOR_IS_NOT_NULL};
  if (filter.filter_type == FilterKind::IN_FILTER)
    return ColumnTest{column, COMPARE_IN, filter.Cast<duckdb::InFilter>().values};
  if (filter.filter_type != FilterKind::CONSTANT_COMPARISON) return std::nullopt;
  const auto& own = filter.Cast<duckdb::ConstantFilter>();
  const ExpressionType how = own.comparison_type;
  if (how != COMPARE_EQUAL && how != COMPARE_NOTEQUAL && !is_inequality(how)) return std::nullopt;
  return ColumnTest{column, how, {own.constant}};
}

// An operator above the scan repeats an optional filter, and those that joins make as they run.
void for_each_part(const duckdb::TableFilter& filter, bool is_needed,
                   const std::function<void(const duckdb::TableFilter&, bool)>& visit) {
  if (filter.filter_type == FilterKind::CONJUNCTION_AND) {
    for (const auto& part : filter.Cast<duckdb::ConjunctionAndFilter>().child_filters)
      for_each_part(*part, is_needed, visit);
  } else if (filter.filter_type == FilterKind::OPTIONAL_FILTER) {
    if (const auto& inner = filter.Cast<duckdb::OptionalFilter>().child_filter)
      for_each_part(*inner, /*is_needed=*/false, visit);
  } else if (filter.filter_type != FilterKind::DYNAMIC_FILTER &&
             filter.filter_type != FilterKind::BLOOM_FILTER) {
    visit(filter, is_needed);
  }
}

}  // namespace

void ScanFilters::add(const duckdb::TableFilter& filter, size_t column, size_t place,
                      const LogicalType& type) {
  for_each_part(filter, /*is_needed=*/true, [&](const duckdb::TableFilter& part, bool is_needed) {
    auto test = as_column_test(part, column);
    if (test &&
        !std::ranges::all_of(test->values, [&](const Value& own) { return own.type() == type; }))
      test.reset();
    if (is_needed) {
      needed_.push_back({share(part.ToExpression(duckdb::BoundReferenceExpression(type, place))),
                         test ? std::optional(tests_.size()) : std::nullopt});
    }
    if (test) tests_.push_back(std::move(*test));
  });
}

bool ScanFilters::are_all_tests() const {
  return std::ranges::all_of(needed_, [](const Needed& own) { return own.test.has_value(); });
}

OwnedExpression ScanFilters::left_by(const DatasetReader& reader) const {
  OwnedExpression all;
  for (const auto& [condition, test] : needed_) {
    if (test && reader.applies(*test)) continue;
    all = all ? make_uniq<duckdb::BoundConjunctionExpression>(ExpressionType::CONJUNCTION_AND,
                                                              std::move(all), condition->Copy())
              : condition->Copy();
  }
  return all;
}

}  // namespace scoter
