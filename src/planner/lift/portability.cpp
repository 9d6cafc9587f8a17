#include "planner/lift/portability.hpp"

#include <duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>
#include <duckdb/planner/filter/struct_filter.hpp>

#include "base/archive.hpp"
#include "plan/expression_parts.hpp"
#include "plan/python_calls.hpp"

namespace scoter {
namespace {

using duckdb::AggregateFunctionCatalogEntry;
using duckdb::BoundFunctionExpression;
using duckdb::BoundWindowExpression;
using duckdb::ExpressionClass;
using duckdb::ScalarFunctionCatalogEntry;

// Every worker has these, but they read or change the state of the connection that runs them, or
// give bytes that only its process can use.
// clang-format off
constexpr std::array kSessionFunctions = std::to_array<std::string_view>({
    "combine", "current_connection_id", "current_database", "current_query", "current_query_id",
    "current_schema", "current_schemas", "current_setting", "current_transaction_id", "currval",
    "finalize", "getenv", "getvariable", "in_search_path", "json_serialize_plan", "nextval",
    "setseed", "stats", "txid_current", "write_log"});
// clang-format on

const duckdb::FunctionData* bind_data(const Expression& expression) {
  switch (expression.GetExpressionClass()) {
    case ExpressionClass::BOUND_FUNCTION: {
      const auto& call = expression.Cast<BoundFunctionExpression>();
      return call.function.HasBindLambdaCallback() ? nullptr : call.bind_info.get();
    }
    case ExpressionClass::BOUND_AGGREGATE:
      return expression.Cast<BoundAggregateExpression>().bind_info.get();
    case ExpressionClass::BOUND_WINDOW:
      return expression.Cast<BoundWindowExpression>().bind_info.get();
    default:
      return nullptr;
  }
}

// Expression::Equals would also compare function pointers, which statistics swap for faster ones.
bool means_the_same(const Expression& sent, const Expression& received) {
  if (sent.type != received.type || type_of(sent) != type_of(received)) return false;
  if (sent.type == ExpressionType::VALUE_CONSTANT) return sent.Equals(received);
  const auto* sent_data = bind_data(sent);
  const auto* received_data = bind_data(received);
  if (sent_data && !duckdb::FunctionData::Equals(sent_data, received_data)) return false;
  return std::ranges::equal(parts_of(sent), parts_of(received),
                            [](auto* a, auto* b) { return means_the_same(*a, *b); });
}

// A worker binds most functions anew from their arguments, which doesn't always give them back.
bool survives_the_wire(const Expression& expression, ClientContext& context) {
  try {
    return means_the_same(expression, *decode<Expr>(encode(true, expression), &context));
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

std::string Portability::obstacle(const Expression& expression) const {
  if (!workers_ || as_column(expression)) return {};
  if (auto missing = missing_on_workers(expression); !missing.empty()) return missing;
  if (survives_the_wire(expression, head_)) return {};
  return "DuckDB can't serialize " + expression.GetName();
}

std::string Portability::obstacle(const duckdb::TableFilter& filter) const {
  using Type = duckdb::TableFilterType;
  switch (filter.filter_type) {
    case Type::EXPRESSION_FILTER:
      return obstacle(*filter.Cast<duckdb::ExpressionFilter>().expr);
    case Type::OPTIONAL_FILTER:
      return obstacle(*filter.Cast<duckdb::OptionalFilter>().child_filter);
    case Type::STRUCT_EXTRACT:
      return obstacle(*filter.Cast<duckdb::StructFilter>().child_filter);
    case Type::CONJUNCTION_AND:
    case Type::CONJUNCTION_OR:
      for (const auto& part : static_cast<const duckdb::ConjunctionFilter&>(filter).child_filters) {
        if (auto found = obstacle(*part); !found.empty()) return found;
      }
      return {};
    default:
      return {};
  }
}

std::string Portability::obstacle_for_urls() const {
  return !workers_ || workers_->extensions.contains("httpfs")
             ? ""
             : "the workers lack the extension httpfs";
}

std::string Portability::obstacle_for_python() const {
  return !workers_ || workers_->runs_python ? "" : "not all workers were started with --python";
}

std::string Portability::missing_on_workers(const Expression& expression) const {
  std::string missing;
  switch (expression.GetExpressionClass()) {
    case ExpressionClass::BOUND_FUNCTION:
      missing = missing_function<ScalarFunctionCatalogEntry>(
          expression.Cast<BoundFunctionExpression>().function);
      break;
    case ExpressionClass::BOUND_AGGREGATE:
      missing = missing_function<AggregateFunctionCatalogEntry>(
          expression.Cast<BoundAggregateExpression>().function);
      break;
    case ExpressionClass::BOUND_WINDOW:
      if (const auto& aggregate = expression.Cast<BoundWindowExpression>().aggregate) {
        missing = missing_function<AggregateFunctionCatalogEntry>(*aggregate);
      }
      break;
    case ExpressionClass::BOUND_CAST:
      missing = obstacle(type_of(expression));
      if (missing.empty()) {
        missing = obstacle(type_of(*expression.Cast<duckdb::BoundCastExpression>().child));
      }
      break;
    case ExpressionClass::BOUND_PARAMETER:
      return "a parameter has no value yet";
    default:
      break;
  }
  for (const auto* part : parts_of(expression)) {
    if (missing.empty()) missing = missing_on_workers(*part);
  }
  return missing;
}

// An extension's type is a built-in one under another name. A worker without the extension would
// cast it as the built-in one, without an error.
std::string Portability::obstacle(const LogicalType& type) const {
  const bool is_named = duckdb::TypeVisitor::Contains(type, [](const LogicalType& part) {
    return part.HasAlias() && !part.IsJSONType() && part.id() != LogicalTypeId::ENUM;
  });
  if (!workers_ || !is_named) return {};
  for (const auto& name : loaded_extensions(head_)) {
    if (name != "scoter" && name != "shell" && !workers_->extensions.contains(name)) {
      return std::format("a cast of {} may need the extension {}, which the workers lack",
                         type.ToString(), name);
    }
  }
  return {};
}

template <class Entry, class Function>
std::string Portability::missing_function(const Function& function) const {
  if (std::ranges::find(kSessionFunctions, function.name) != kSessionFunctions.end()) {
    return function.name + "() depends on the connection";
  }
  if (function.name == kPythonCall) return obstacle_for_python();
  auto entry = duckdb::Catalog::GetEntry<Entry>(
      head_, SYSTEM_CATALOG, DEFAULT_SCHEMA, function.name, duckdb::OnEntryNotFound::RETURN_NULL);
  if (entry) {
    // An extension may add an overload to a name that workers have, such as `+`.
    auto& overloads = entry->functions;
    duckdb::ErrorData error;
    const auto& arguments =
        function.original_arguments.empty() ? function.arguments : function.original_arguments;
    const auto found =
        duckdb::FunctionBinder(head_).BindFunction(function.name, overloads, arguments, error);
    const auto& overload = overloads.functions[found.IsValid() ? found.GetIndex() : 0];
    if (workers_->signatures.contains(signature(overload))) return {};
  }
  return "the workers lack the function " + function.name;
}

}  // namespace scoter
