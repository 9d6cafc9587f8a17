#include "sources/databases/sql/searches.hpp"

#include "scoter/conditions.hpp"
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/sql/expressions.hpp"

namespace scoter {
namespace {

// Nothing if the exact condition already has the stored column.
std::optional<std::string> search_constants(const Select& select, const Term& term,
                                            ExpressionType comparison,
                                            const std::vector<Value>& values) {
  if (term.stands_bare(comparison == ExpressionType::COMPARE_EQUAL)) return std::nullopt;
  std::vector<Sql> constants;
  constants.reserve(values.size());
  for (const Value& value : values) constants.push_back(constant_term(select, value).value());
  return search(select, term, comparison, constants);
}

// Searches that all hold wherever the condition does.
std::vector<std::string> searches_for(const Select& select, const Expression& condition) {
  std::vector<std::string> all;
  if (const auto test = as_test(condition)) {
    const Term subject = translate(*test->subject, select);
    for (const auto& [comparison, values] : test->comparisons) {
      if (auto sql = search_constants(select, subject, comparison, values)) all.push_back(*sql);
    }
    return all;
  }
  if (condition.GetExpressionClass() != duckdb::ExpressionClass::BOUND_CONJUNCTION) return all;
  bool has_any = false;
  const auto parts = join(
      condition.Cast<duckdb::BoundConjunctionExpression>().children,
      condition.type == ExpressionType::CONJUNCTION_AND ? " AND " : " OR ", [&](const auto& part) {
        const auto own = searches_for(select, *part);
        has_any = has_any || !own.empty();
        return own.empty() ? translate(*part, select).exact().text : "(" + join(own, " AND ") + ")";
      });
  if (has_any) all.push_back("(" + parts + ")");
  return all;
}

}  // namespace

std::optional<std::string> search(const Select& select, const Term& term, ExpressionType comparison,
                                  const std::vector<Sql>& values) {
  if (term.use < SourceColumn::Use::index) return std::nullopt;
  const std::string operation = duckdb::ExpressionTypeToOperator(comparison);
  if (term.is_text() && operation != "=") return std::nullopt;
  if (term.lookup) return term.lookup(term.sql, operation, values);
  if (values.size() == 1)
    return select.spell(operation, {term.value(), values[0]}, LogicalTypeId::BOOLEAN);
  return plain_lookup(term.sql, operation, values);
}

void add_condition(Select& select, const Expression& condition) {
  std::string exact = translate(condition, select).exact().text;
  std::ranges::copy(searches_for(select, condition), std::back_inserter(select.where));
  select.where.push_back(std::move(exact));
}

void add_comparison(Select& select, const Term& term, ExpressionType comparison,
                    const std::vector<Value>& values) {
  std::string exact = comparison == ExpressionType::COMPARE_EQUAL
                          ? is_among(select, term, values)
                          : compare(select, comparison, term, constant_term(select, values[0]));
  // A list may hold NULL, which matches nothing.
  std::vector<Value> known;
  std::ranges::remove_copy_if(values, std::back_inserter(known), &Value::IsNull);
  if (auto sql = known.empty() ? std::nullopt : search_constants(select, term, comparison, known))
    select.where.push_back(std::move(*sql));
  select.where.push_back(std::move(exact));
}

}  // namespace scoter
