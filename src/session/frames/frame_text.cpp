#include "session/frames/frame_text.hpp"

#include <duckdb/parser/expression/list.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/select_node.hpp>

#include "session/frames/lookups.hpp"

namespace scoter {
namespace {

[[noreturn]] void refuse(const std::string& text) {
  throw duckdb::ParserException(
      "\"%s\" is neither the name of a column nor a single SQL expression", text);
}

// Takes the wanted part out of `prefix + text`, and requires that just `SELECT 1` is left.
template <class Take>
auto parse(const duckdb::ParserOptions& options, const std::string& prefix, const std::string& text,
           const Take& take) {
  duckdb::Parser parser(options);
  try {
    parser.ParseQuery(prefix + text);
  } catch (const duckdb::ParserException& error) {
    throw duckdb::ParserException("\"%s\" is neither the name of a column nor a SQL expression: %s",
                                  text, duckdb::ErrorData(error).RawMessage());
  }
  if (parser.statements.size() != 1 ||
      parser.statements[0]->type != duckdb::StatementType::SELECT_STATEMENT ||
      text.find('\0') != std::string::npos)
    refuse(text);
  auto& node = *parser.statements[0]->Cast<duckdb::SelectStatement>().node;
  if (node.type != duckdb::QueryNodeType::SELECT_NODE) refuse(text);
  auto part = take(node.Cast<duckdb::SelectNode>());
  if (node.ToString() != "SELECT 1") refuse(text);
  return part;
}

// `a.f(…)` calls the `f` of a schema or database `a`, or else means `f(a, …)`.
template <class Call>
void look_up_function(duckdb::Binder& binder, const Call& call) {
  const duckdb::EntryLookupInfo function(duckdb::CatalogType::SCALAR_FUNCTION_ENTRY,
                                         call.function_name);
  std::string catalog = call.catalog;
  std::string schema = call.schema;
  duckdb::Binder::BindSchemaOrCatalog(binder.context, catalog, schema);
  auto& entries = binder.EntryRetriever();
  if (!entries.GetEntry(catalog, schema, function, duckdb::OnEntryNotFound::RETURN_NULL))
    entries.GetEntry("", "", function, duckdb::OnEntryNotFound::RETURN_NULL);
}

// Looks up its functions and types, and says whether it has a subquery.
bool look_up(duckdb::Binder& binder, const duckdb::ParsedExpression& expression) {
  using Class = duckdb::ExpressionClass;
  const Class kind = expression.GetExpressionClass();
  if (kind == Class::FUNCTION)
    look_up_function(binder, expression.Cast<duckdb::FunctionExpression>());
  if (kind == Class::WINDOW) look_up_function(binder, expression.Cast<duckdb::WindowExpression>());
  if (kind == Class::CAST) {
    LogicalType type = expression.Cast<duckdb::CastExpression>().cast_type;
    binder.BindLogicalType(type);
  }
  bool has_subquery = kind == Class::SUBQUERY;
  duckdb::ParsedExpressionIterator::EnumerateChildren(
      expression,
      [&](const duckdb::ParsedExpression& child) { has_subquery |= look_up(binder, child); });
  return has_subquery;
}

template <class Call>
bool pass_over_macro(ClientContext& context, Call& call) {
  if (!call.catalog.empty() || !call.schema.empty()) return false;
  const auto entry_in = [&](const char* catalog, const char* schema) {
    return duckdb::Catalog::GetEntry(
        context, catalog, schema,
        duckdb::EntryLookupInfo(duckdb::CatalogType::SCALAR_FUNCTION_ENTRY, call.function_name),
        duckdb::OnEntryNotFound::RETURN_NULL);
  };
  const auto built_in = entry_in(SYSTEM_CATALOG, DEFAULT_SCHEMA);
  if (!built_in || built_in == entry_in("", "")) return false;
  call.catalog = SYSTEM_CATALOG;
  call.schema = DEFAULT_SCHEMA;
  return true;
}

// Makes calls name the built-in function where a macro hides it. Says whether there were any.
bool pass_over_macros(ClientContext& context, duckdb::ParsedExpression& expression) {
  using Class = duckdb::ExpressionClass;
  bool has_changed = false;
  if (expression.GetExpressionClass() == Class::FUNCTION)
    has_changed = pass_over_macro(context, expression.Cast<duckdb::FunctionExpression>());
  if (expression.GetExpressionClass() == Class::WINDOW)
    has_changed = pass_over_macro(context, expression.Cast<duckdb::WindowExpression>());
  duckdb::ParsedExpressionIterator::EnumerateChildren(
      expression,
      [&](duckdb::ParsedExpression& child) { has_changed |= pass_over_macros(context, child); });
  return has_changed;
}

}  // namespace

bool depends_on_catalog(ClientContext& context, const Texts& texts) {
  const FrameText reader({}, context);
  const auto binder = duckdb::Binder::CreateBinder(context);
  const auto lookups = Lookups::of(*binder);
  const auto has_subquery = [&](const auto& read) {
    try {
      return look_up(*binder, *read());
    } catch (const duckdb::Exception&) {
      return false;  // the name of a column, or a mistake that binding will show
    }
  };
  return std::ranges::any_of(texts, [&](const std::string& text) {
    return has_subquery([&] { return reader.expression(text); }) ||
           has_subquery([&] { return reader.sort_key(text).expression; }) ||
           !lookups->definitions.empty();
  });
}

ParsedExpression column_named(const std::string& name) {
  return make_uniq<duckdb::ColumnRefExpression>(name);
}

FrameText::FrameText(Texts columns, ClientContext& context, bool knew_no_macros)
    : columns_(std::move(columns)), context_(context), knew_no_macros_(knew_no_macros) {}

ParsedExpression FrameText::as_it_was_meant(ParsedExpression expression) const {
  if (!knew_no_macros_) return expression;
  std::string name = expression->GetName();
  if (pass_over_macros(context_, *expression)) expression->alias = std::move(name);
  return expression;
}

bool FrameText::is_column(const std::string& text) const {
  return std::ranges::any_of(
      columns_, [&](const auto& name) { return duckdb::StringUtil::CIEquals(name, text); });
}

ParsedExpression FrameText::expression(const std::string& text) const {
  if (is_column(text)) return column_named(text);
  return parse(context_.GetParserOptions(), "SELECT 1, ", text, [&](duckdb::SelectNode& select) {
    if (select.select_list.size() != 2) refuse(text);
    auto taken = std::move(select.select_list.back());
    select.select_list.pop_back();
    return as_it_was_meant(std::move(taken));
  });
}

duckdb::OrderByNode FrameText::sort_key(const std::string& text) const {
  if (is_column(text))
    return {duckdb::OrderType::ORDER_DEFAULT, duckdb::OrderByNullType::ORDER_DEFAULT,
            column_named(text)};
  return parse(
      context_.GetParserOptions(), "SELECT 1 ORDER BY ", text, [&](duckdb::SelectNode& select) {
        const auto modifiers = std::exchange(select.modifiers, {});
        if (modifiers.size() != 1 || modifiers[0]->Cast<duckdb::OrderModifier>().orders.size() != 1)
          refuse(text);
        auto key = std::move(modifiers[0]->Cast<duckdb::OrderModifier>().orders[0]);
        key.expression = as_it_was_meant(std::move(key.expression));
        return key;
      });
}

}  // namespace scoter
