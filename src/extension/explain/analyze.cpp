#include "extension/explain/analyze.hpp"

#include "execution/profile.hpp"
#include "session/analysis/analysis.hpp"
#include "session/settings.hpp"

namespace scoter {
namespace {

using Format = duckdb::ExplainFormat;

void write_page(ClientContext& context, const std::string& path, std::string page) {
  using Flags = duckdb::FileFlags;
  const auto file = duckdb::FileSystem::GetFileSystem(context).OpenFile(
      path, Flags::FILE_FLAGS_WRITE | Flags::FILE_FLAGS_FILE_CREATE_NEW);
  file->Write(page.data(), page.size());
  file->Close();
}

}  // namespace

bool is_analysis(const LogicalOperator& op) {
  if (op.type != LogicalOperatorType::LOGICAL_EXPLAIN) return false;
  const auto& explain = op.Cast<duckdb::LogicalExplain>();
  const Format format = explain.explain_format;
  return explain.explain_type == duckdb::ExplainType::EXPLAIN_ANALYZE &&
         (format == Format::DEFAULT || format == Format::TEXT || format == Format::HTML);
}

// DuckDB's own operator gives its one row only after the query has run, and so this runs then too.
OwnedOperator analyze_stages(duckdb::Binder& binder, OwnedOperator explain,
                             std::shared_ptr<HeadQuery> query) {
  const bool gives_html = explain->Cast<duckdb::LogicalExplain>().explain_format == Format::HTML;
  const auto describe = [gives_html, query = std::move(query)](
                            DataChunk&, duckdb::ExpressionState& state, Vector& result) {
    ClientContext& context = state.GetContext();
    Analysis analysis = Analysis::of(*query->coordinator, profile_of(context));
    analysis.explain(*query->coordinator);
    if (const auto path = analyze_page(context); !path.empty())
      write_page(context, path, analysis.html());
    result.Reference(Value(gives_html ? analysis.html() : analysis.text()));
  };
  duckdb::ScalarFunction function("scoter_analysis", {}, LogicalTypeId::VARCHAR, describe);
  function.SetStability(duckdb::FunctionStability::VOLATILE);
  duckdb::vector<OwnedExpression> columns;
  columns.push_back(make_uniq<duckdb::BoundConstantExpression>("analyzed_plan"));
  columns.push_back(make_uniq<duckdb::BoundFunctionExpression>(
      LogicalTypeId::VARCHAR, std::move(function), duckdb::vector<OwnedExpression>{}, nullptr));
  auto projection =
      make_uniq<duckdb::LogicalProjection>(binder.GenerateTableIndex(), std::move(columns));
  projection->AddChild(std::move(explain));
  return projection;
}

}  // namespace scoter
