#include "server/shape.hpp"

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/parser/expression/list.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/statement/select_statement.hpp>
#include <duckdb/planner/planner.hpp>

#include "server/parameters.hpp"

namespace scoter {
namespace {

using duckdb::ExpressionClass;
using duckdb::ParsedExpression;
using duckdb::ParsedExpressionIterator;
using Names = std::set<std::string>;

// Each parameter in doubt costs a few more bindings, and each binding may list files.
constexpr size_t kMostInDoubt = 16;

// LogicalType::IsComplete() takes every DECIMAL for incomplete.
bool is_known(const LogicalType& type) {
  return !duckdb::TypeVisitor::Contains(type, [](const LogicalType& part) {
    return part.id() == LogicalTypeId::DECIMAL ? !part.AuxInfo()
                                               : !part.IsNested() && !part.IsComplete();
  });
}

struct Bound {
  bool has_plan = false;  // DuckDB gives up where it needs a parameter's type
  bool counts_rows = false;
  duckdb::vector<std::string> names;
  Types types;
  std::map<std::string, LogicalType> parameters;  // those whose type shows

  bool has_columns() const { return has_plan && std::ranges::all_of(types, is_known); }
};

Bound bind(ClientContext& context, const duckdb::SQLStatement& statement,
           const Arguments& arguments) {
  duckdb::Planner planner(context);
  planner.parameter_data = arguments;
  planner.CreatePlan(statement.Copy());
  Bound bound{planner.plan != nullptr,
              planner.properties.return_type != duckdb::StatementReturnType::QUERY_RESULT,
              planner.names, planner.types};
  for (const auto& [name, data] : planner.value_map) {
    if (is_known(data->return_type) && data->return_type.id() != LogicalTypeId::SQLNULL)
      bound.parameters.emplace(name, data->return_type);
  }
  return bound;
}

// With made-up values, an error says nothing about the statement.
Bound try_to_bind(ClientContext& context, const duckdb::SQLStatement& statement,
                  const Arguments& arguments) {
  try {
    return bind(context, statement, arguments);
  } catch (const duckdb::InterruptException&) {
    throw;
  } catch (const std::exception&) {
    return {};
  }
}

// Where a query's parameters stand.
class Places {
 public:
  explicit Places(const duckdb::SQLStatement& statement) {
    if (statement.type == duckdb::StatementType::SELECT_STATEMENT)
      visit(*statement.Copy()->Cast<duckdb::SelectStatement>().node, false);
  }

  /// Whether its type can't reach a column, as in `x = ?`.
  bool is_shielded(const std::string& name) const {
    return shielded_.contains(name) && !exposed_.contains(name);
  }
  bool is_cast(const std::string& name) const { return cast_.contains(name); }

 private:
  void visit(duckdb::QueryNode& node, bool is_shielded) {
    ParsedExpressionIterator::EnumerateQueryNodeChildren(
        node, [&](duckdb::unique_ptr<ParsedExpression>& child) { visit(*child, is_shielded); });
  }

  void visit(ParsedExpression& expression, bool is_shielded) {
    switch (expression.GetExpressionClass()) {
      case ExpressionClass::PARAMETER:
        (is_shielded ? shielded_ : exposed_)
            .insert(expression.Cast<duckdb::ParameterExpression>().identifier);
        return;
      case ExpressionClass::SUBQUERY:
        visit(*expression.Cast<duckdb::SubqueryExpression>().subquery->node, is_shielded);
        break;
      case ExpressionClass::CAST:
        if (auto& child = *expression.Cast<duckdb::CastExpression>().child;
            child.GetExpressionClass() == ExpressionClass::PARAMETER)
          cast_.insert(child.Cast<duckdb::ParameterExpression>().identifier);
        [[fallthrough]];
      case ExpressionClass::BETWEEN:
      case ExpressionClass::COMPARISON:
      case ExpressionClass::CONJUNCTION:
        is_shielded = true;
        break;
      default:
        is_shielded |= expression.GetExpressionType() == ExpressionType::COMPARE_IN ||
                       expression.GetExpressionType() == ExpressionType::COMPARE_NOT_IN;
    }
    ParsedExpressionIterator::EnumerateChildren(
        expression, [&](ParsedExpression& child) { visit(child, is_shielded); });
  }

  Names shielded_;
  Names exposed_;
  Names cast_;
};

// A statement is bound anew with each execution's values, so `SELECT price * ?` has the type that
// they give it. Columns are promised only if values of all kinds give the same ones.
class Guesses {
 public:
  Guesses(ClientContext& context, const duckdb::SQLStatement& statement, Bound first)
      : context_(context),
        statement_(statement),
        names_(parameters_of(statement)),
        places_(statement),
        first_(std::move(first)) {
    for (const auto& name : names_) {
      if (!first_.has_columns() && !places_.is_cast(name)) nulls_.emplace(name, Value());
    }
  }

  Bound columns() const {
    Bound agreed = first_.has_columns() ? first_ : try_to_bind(context_, statement_, nulls_);
    if (agreed.counts_rows) return agreed;
    auto exposed = names_;
    std::erase_if(exposed, [&](const std::string& name) { return places_.is_shielded(name); });
    if (!agreed.has_columns() || exposed.size() > kMostInDoubt) return {};
    for (const auto& name : exposed) {
      for (const Value& sample :
           {Value::BIGINT(1), Value::INTEGER(2), Value::DECIMAL(int16_t{15}, 2, 1),
            Value::DOUBLE(1), Value("1"), Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(0))}) {
        Arguments arguments = nulls_;
        arguments.insert_or_assign(name, duckdb::BoundParameterData(sample));
        const Bound other = try_to_bind(context_, statement_, arguments);
        if (other.has_plan && (other.types != agreed.types || other.names != agreed.names))
          return {};
      }
    }
    return agreed;
  }

  // Drivers want some type for each, and text can be cast to any.
  Types parameters() const {
    Types types;
    for (const auto& name : names_) {
      auto known = first_.parameters;
      if (!known.contains(name) && !first_.has_plan && names_.size() <= kMostInDoubt) {
        Arguments others = nulls_;
        others.erase(name);
        known = try_to_bind(context_, statement_, others).parameters;
      }
      types.push_back(known.contains(name) ? known.at(name) : LogicalTypeId::VARCHAR);
    }
    return types;
  }

 private:
  ClientContext& context_;
  const duckdb::SQLStatement& statement_;
  std::vector<std::string> names_;
  Places places_;
  Bound first_;
  Arguments nulls_;  // for those that may keep DuckDB from a plan
};

Shape find_shape(ClientContext& context, const duckdb::SQLStatement& statement,
                 const Arguments& arguments, Driver driver) {
  Shape shape;
  Bound bound = bind(context, statement, arguments);
  Types parameters(statement.named_param_map.size(), LogicalTypeId::VARCHAR);
  if (arguments.size() < parameters.size()) {
    const Guesses guesses(context, statement, std::move(bound));
    parameters = guesses.parameters();
    bound = guesses.columns();
  }
  shape.parameters = driver.parameters(context, parameters, parameters_of(statement));
  if (!bound.has_columns()) return shape;
  // JDBC tells an update from a query by its lack of columns.
  shape.columns = bound.counts_rows && driver.is_jdbc()
                      ? arrow_schema(context, {}, {})
                      : arrow_schema(context, driver.columns(bound.types), bound.names);
  return shape;
}

}  // namespace

Shape shape_of(ClientContext& context, const duckdb::SQLStatement& statement,
               const Arguments& arguments, Driver driver) {
  Shape shape;
  std::exception_ptr error;  // nothing has run, so it mustn't fail an open transaction
  context.RunFunctionInTransaction([&] {
    try {
      shape = find_shape(context, statement, arguments, driver);
    } catch (const std::exception&) {
      error = std::current_exception();
    }
  });
  if (error) std::rethrow_exception(error);
  return shape;
}

Shape unknown_shape(ClientContext& context, const duckdb::SQLStatement& statement, Driver driver) {
  const auto names = parameters_of(statement);
  return {nullptr, driver.parameters(context, Types(names.size(), LogicalTypeId::VARCHAR), names)};
}

}  // namespace scoter
