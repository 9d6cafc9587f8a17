#pragma once

#include <duckdb/parser/parser_options.hpp>
#include <duckdb/parser/result_modifier.hpp>

#include "scoter/data_frame.hpp"

namespace scoter {

using ParsedExpression = duckdb::unique_ptr<duckdb::ParsedExpression>;

ParsedExpression column_named(const std::string& name);

/// Reads the texts that a frame's methods take. One that is the name of a column is that column,
/// whatever it holds. Any other must be one SQL expression and nothing more.
class FrameText {
 public:
  /// Texts that `knew_no_macros` when they were given call the built-in functions, whatever has
  /// been given those names since.
  FrameText(Texts columns, ClientContext& context, bool knew_no_macros = false);

  ParsedExpression expression(const std::string& text) const;
  duckdb::OrderByNode sort_key(const std::string& text) const;

 private:
  bool is_column(const std::string& text) const;
  ParsedExpression as_it_was_meant(ParsedExpression expression) const;

  Texts columns_;
  ClientContext& context_;
  bool knew_no_macros_;
};

/// Whether any of these expressions or sort keys has a subquery, or names a macro or a type of the
/// user's. Needs no columns, and passes over mistakes.
bool depends_on_catalog(ClientContext& context, const Texts& texts);

}  // namespace scoter
