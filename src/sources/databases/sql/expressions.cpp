#include "sources/databases/sql/expressions.hpp"

#include "scoter/conditions.hpp"
#include "sources/databases/driver/spelling.hpp"

namespace scoter {
namespace {

using duckdb::BoundFunctionExpression;
using duckdb::ExpressionClass;
using Use = SourceColumn::Use;

// A constant takes its collation from the column that it is compared with.
Sql operand(const Term& term, const Term& other) {
  return term.is_constant && !other.is_constant ? Sql{term.sql, term.type} : term.exact();
}

std::string origin_of(const Expression& expression, const Select& select) {
  if (const auto column = as_column(expression)) return select.columns.at(*column).origin;
  std::string origin;
  duckdb::ExpressionIterator::EnumerateChildren(expression, [&](const Expression& part) {
    if (origin.empty()) origin = origin_of(part, select);
  });
  return origin;
}

// LIKE, and what DuckDB's optimizer makes of it, as a pattern with `!` for its escape.
std::optional<std::string> like_pattern(const BoundFunctionExpression& call) {
  const std::string& name = call.function.name;
  const bool is_like = name == "~~" || name == "!~~";
  if (!is_like && name != "prefix" && name != "suffix" && name != "contains") return std::nullopt;
  const Value* text = constant_of(*call.children[1]);
  if (!text || type_of(*call.children[0]).id() != LogicalTypeId::VARCHAR) return std::nullopt;
  std::string pattern = is_like || name == "prefix" ? "" : "%";
  for (const char letter : duckdb::StringValue::Get(*text)) {
    if (letter == '!' || (!is_like && (letter == '%' || letter == '_'))) pattern += '!';
    pattern += letter;
  }
  return is_like || name == "suffix" ? pattern : pattern + "%";
}

// Sources differ on zero and negative divisors, and on positions before the start of a text.
bool has_safe_constants(const BoundFunctionExpression& call) {
  const std::string& name = call.function.name;
  if (name != "%" && name != "//" && name != "substring" && name != "substr") return true;
  return std::ranges::all_of(call.children | std::views::drop(1), [](const auto& argument) {
    const Value* value = constant_of(*argument);
    return value && is_plain_integer(value->type()) && value->GetValue<int64_t>() > 0 &&
           value->GetValue<int64_t>() < INT32_MAX / 2;
  });
}

class Writer {
 public:
  explicit Writer(const Select& select) : select_(select) {}

  Term term(const Expression& expression) const {
    if (const auto column = as_column(expression)) return select_.columns.at(*column);
    if (expression.type == ExpressionType::VALUE_CONSTANT) {
      return constant_term(select_, expression.Cast<duckdb::BoundConstantExpression>().value);
    }
    if (expression.type == ExpressionType::OPERATOR_CAST)
      return cast(expression.Cast<duckdb::BoundCastExpression>());
    return computed(sql(expression), expression);
  }

 private:
  Term computed(std::string text, const Expression& expression) const {
    Term result = select_.computed(std::move(text), type_of(expression), expression.GetName());
    result.origin = origin_of(expression, select_);
    if (result.sql.size() > select_.source.dialect().limits().bytes)
      throw Unpushable("an expression is too long");
    return result;
  }

  // One that changes no value stays out of comparisons, where it would hide an index.
  Term cast(const duckdb::BoundCastExpression& expression) const {
    if (expression.try_cast) throw Unpushable("it has no TRY_CAST");
    Term input = term(*expression.child);
    const Sql from = input.exact();
    const LogicalType& to = type_of(expression);
    std::string text = select_.spell("cast", {from}, to);
    const bool only_widens =
        input.use == Use::key && is_widening(from.type, to) && scale_of(from.type) == scale_of(to);
    if (text != from.text && !only_widens) {
      Term result = computed(std::move(text), expression);
      if (from.type.id() == LogicalTypeId::TIMESTAMP && to.id() == LogicalTypeId::DATE)
        result.day_of = std::make_shared<Term>(std::move(input));
      return result;
    }
    input.make_exact = [&dialect = select_.source.dialect(), inner = input.make_exact,
                        type = from.type, to](const std::string& value) {
      return dialect.spell("cast", {{inner ? inner(value) : value, type}}, to).value_or(value);
    };
    input.type = to;
    return input;
  }

  Sql exact(const Expression& expression) const { return term(expression).exact(); }

  std::string list(const auto& expressions, std::string_view separator) const {
    return join(expressions, separator, [&](const auto& each) { return exact(*each).text; });
  }

  std::string sql(const Expression& expression) const {
    switch (expression.GetExpressionClass()) {
      case ExpressionClass::BOUND_COMPARISON: {
        const auto& both = expression.Cast<duckdb::BoundComparisonExpression>();
        return compare(select_, both.type, term(*both.left), term(*both.right));
      }
      case ExpressionClass::BOUND_BETWEEN: {
        const auto& range = expression.Cast<duckdb::BoundBetweenExpression>();
        const Term input = term(*range.input);
        return std::format(
            "({} AND {})", compare(select_, range.LowerComparisonType(), input, term(*range.lower)),
            compare(select_, range.UpperComparisonType(), input, term(*range.upper)));
      }
      case ExpressionClass::BOUND_CONJUNCTION:
        return "(" +
               list(expression.Cast<duckdb::BoundConjunctionExpression>().children,
                    expression.type == ExpressionType::CONJUNCTION_AND ? " AND " : " OR ") +
               ")";
      case ExpressionClass::BOUND_CASE: {
        const auto& choice = expression.Cast<duckdb::BoundCaseExpression>();
        const auto branches = join(choice.case_checks, " ", [&](const auto& check) {
          return std::format("WHEN {} THEN {}", exact(*check.when_expr).text,
                             exact(*check.then_expr).text);
        });
        return std::format("(CASE {} ELSE {} END)", branches, exact(*choice.else_expr).text);
      }
      case ExpressionClass::BOUND_OPERATOR:
        return operation(expression.Cast<duckdb::BoundOperatorExpression>());
      case ExpressionClass::BOUND_FUNCTION:
        return call(expression.Cast<BoundFunctionExpression>());
      default:
        throw Unpushable("it has no exact form of " + expression.GetName());
    }
  }

  std::string operation(const duckdb::BoundOperatorExpression& expression) const {
    const auto first = [&] { return exact(*expression.children[0]).text; };
    const auto tested = [&] { return term(*expression.children[0]).comparable(true).text; };
    switch (expression.type) {
      case ExpressionType::OPERATOR_NOT:
        return std::format("(NOT {})", first());
      case ExpressionType::OPERATOR_IS_NULL:
        return std::format("({} IS NULL)", tested());
      case ExpressionType::OPERATOR_IS_NOT_NULL:
        return std::format("({} IS NOT NULL)", tested());
      case ExpressionType::OPERATOR_COALESCE:
        return expression.children.size() == 1
                   ? first()
                   : std::format("coalesce({})", list(expression.children, ", "));
      case ExpressionType::COMPARE_IN:
        if (const auto test = as_test(expression))
          return is_among(select_, term(*test->subject), test->comparisons[0].second);
        [[fallthrough]];
      case ExpressionType::COMPARE_NOT_IN:
        return std::format("({} {}IN ({}))", first(),
                           expression.type == ExpressionType::COMPARE_IN ? "" : "NOT ",
                           list(expression.children | std::views::drop(1), ", "));
      default:
        throw Unpushable("it has no exact form of " + expression.GetName());
    }
  }

  std::string call(const BoundFunctionExpression& expression) const {
    const std::string& name = expression.function.name;
    if (const auto pattern = like_pattern(expression)) {
      const Term constant = constant_term(select_, Value(*pattern));
      const auto match =
          select_.spell("like", {exact(*expression.children[0]), {constant.sql, constant.type}},
                        LogicalTypeId::BOOLEAN);
      return name == "!~~" ? std::format("(NOT {})", match) : match;
    }
    if (!has_safe_constants(expression))
      throw Unpushable(std::format("its {} is exact only with positive constants", name));
    std::vector<Sql> arguments;
    arguments.reserve(expression.children.size());
    for (const auto& child : expression.children) arguments.push_back(exact(*child));
    // These names mean something else to a dialect.
    if (arguments.empty() || name == "exact" || name == "output" || name == "same" ||
        name == "like" || name == "text" || name == "bytes") {
      throw Unpushable(std::format("it has no exact {}()", name));
    }
    return select_.spell(name == "substr" ? "substring" : name, arguments, type_of(expression));
  }

  const Select& select_;
};

}  // namespace

Term constant_term(const Select& select, const Value& value) {
  auto sql = select.source.dialect().literal(value);
  if (!sql)
    throw Unpushable(std::format("it has no exact constant for this {}", value.type().ToString()));
  Term term = select.computed(std::move(*sql), value.type(), value.ToString());
  term.is_constant = true;
  return term;
}

Term translate(const Expression& expression, const Select& select) {
  return Writer(select).term(expression);
}

Term translate_aggregate(const BoundAggregateExpression& aggregate, const Select& select) {
  std::string name = aggregate.function.name;
  if (aggregate.order_bys || aggregate.children.size() > 1)
    throw Unpushable(std::format("it has no such {}()", name));
  if (name == "count_star") name = "count";
  if (name == "sum_no_overflow") name = "sum";
  if (aggregate.IsDistinct() && name != "min" && name != "max") name += " distinct";
  std::vector<Sql> arguments;
  Wrapper still_to_apply;
  if (!aggregate.children.empty()) {
    const Term input = translate(*aggregate.children[0], select);
    // An index has these at its ends.
    const bool is_bare = is_ordering(name) && input.stands_bare(false);
    arguments.push_back(is_bare ? input.value() : input.exact());
    if (is_bare) still_to_apply = input.make_exact;
  }
  // Every aggregate that a dialect may spell skips NULLs.
  if (aggregate.filter) {
    if (arguments.empty()) arguments.push_back({"1", LogicalTypeId::INTEGER});
    arguments[0].text =
        std::format("(CASE WHEN {} THEN {} END)", translate(*aggregate.filter, select).exact().text,
                    arguments[0].text);
  }
  Term result = select.computed(select.spell(name, arguments, type_of(aggregate)),
                                type_of(aggregate), aggregate.GetName());
  if (still_to_apply) result.make_exact = still_to_apply;
  result.origin = origin_of(aggregate, select);
  return result;
}

std::string compare(const Select& select, ExpressionType comparison, const Term& left,
                    const Term& right) {
  const auto is_bare = [&](const Term& term, const Term& other) {
    return term.stands_bare(!is_inequality(comparison)) || (term.is_constant && !other.is_constant);
  };
  const auto spell = [&](const std::string& operation) {
    if (is_bare(left, right) && is_bare(right, left))
      return select.spell(operation, {left.value(), right.value()}, LogicalTypeId::BOOLEAN);
    return select.spell(operation, {operand(left, right), operand(right, left)},
                        LogicalTypeId::BOOLEAN);
  };
  switch (comparison) {
    case ExpressionType::COMPARE_NOT_DISTINCT_FROM:
      return spell("same");
    case ExpressionType::COMPARE_DISTINCT_FROM:
      return std::format("(NOT {})", spell("same"));
    case ExpressionType::COMPARE_NOTEQUAL:
      return spell("<>");
    default:
      return spell(duckdb::ExpressionTypeToOperator(comparison));
  }
}

std::string is_among(const Select& select, const Term& term, const std::vector<Value>& values) {
  const auto list =
      join(values, ", ", [&](const Value& value) { return constant_term(select, value).sql; });
  return std::format("({} IN ({}))", term.comparable(true).text, list);
}

}  // namespace scoter
