#include "sources/files/read/recipe.hpp"

#include <duckdb/common/multi_file/multi_file_reader.hpp>
#include <duckdb/execution/expression_executor.hpp>

#include "base/archive.hpp"
#include "base/digest.hpp"
#include "base/retry_error.hpp"
#include "sources/files/read/deleted_rows.hpp"

namespace scoter {
namespace {

struct Recipe {
  size_t row_numbers = 0;  // columns that the reader appends to the file's
  duckdb::vector<duckdb::ColumnIndex> columns;
  std::string filters;            // the lake's own
  std::vector<Expr> expressions;  // from those columns to the scan's
};

void write_schema(Encoder& out, const duckdb::vector<duckdb::MultiFileColumnDefinition>& columns) {
  out.write(columns.size());
  for (const auto& column : columns) {
    out.write(column.name);
    out.write(column.type);
    out.write(column.identifier);
    write_schema(out, column.children);
  }
}

void set_up(const Recipe& recipe, ClientContext& context, duckdb::MultiFileReaderData& data) {
  duckdb::BaseFileReader& reader = *data.reader;
  for (size_t i = 0; i < recipe.row_numbers; ++i) {
    reader.columns.emplace_back("file_row_number", LogicalTypeId::BIGINT);
    reader.AddVirtualColumn(duckdb::MultiFileReader::COLUMN_IDENTIFIER_FILE_ROW_NUMBER);
  }
  reader.column_indexes = recipe.columns;
  for (const auto& column : recipe.columns)
    reader.column_ids.emplace_back(column.GetPrimaryIndex());
  reader.filters =
      make_uniq<duckdb::TableFilterSet>(decode<duckdb::TableFilterSet>(recipe.filters, &context));
  for (const Expr& expression : recipe.expressions) data.expressions.push_back(expression->Copy());
}

}  // namespace

std::string digest_of_schema(const duckdb::vector<duckdb::MultiFileColumnDefinition>& columns) {
  Encoder out;
  write_schema(out, columns);
  return digest_of(out.take());
}

std::string recipe_of(const duckdb::MultiFileReaderData& data, size_t stored_columns) {
  const duckdb::BaseFileReader& reader = *data.reader;
  Recipe recipe{reader.columns.size() - stored_columns, reader.column_indexes,
                reader.filters ? encode(*reader.filters) : encode(duckdb::TableFilterSet())};
  for (const auto& expression : data.expressions)
    recipe.expressions.push_back(share(expression->Copy()));
  return encode(recipe);
}

Followed follow_recipe(ClientContext& context, const Split& split,
                       duckdb::MultiFileReaderData& data,
                       duckdb::optional_ptr<duckdb::TableFilterSet> filters) {
  duckdb::BaseFileReader& reader = *data.reader;
  const auto reading = decode<LakeDetail>(split.detail);
  const auto recipe = reading.recipes.find(digest_of_schema(reader.columns));
  if (recipe == reading.recipes.end()) {
    throw retry_error(
        std::format("The file \"{}\" has other columns than the head expected", split.path));
  }
  set_up(decode<Recipe>(recipe->second, &context), context, data);
  reader.deletion_filter = filter_for_deleted(reading.deleted);

  Followed followed;
  auto all = make_uniq<duckdb::BoundConjunctionExpression>(ExpressionType::CONJUNCTION_AND);
  const duckdb::TableFilterSet none;
  for (const auto& [column, filter] : (filters ? *filters : none).filters) {
    const Expression& value = *data.expressions.at(column);
    if (const auto stored = as_column(value)) {
      reader.filters->PushFilter(duckdb::ColumnIndex(*stored), filter->Copy());
      continue;
    }
    auto condition = filter->ToExpression(value);
    if (condition->IsFoldable()) {
      followed.has_rows &= Value::NotDistinctFrom(
          duckdb::ExpressionExecutor::EvaluateScalar(context, *condition), Value::BOOLEAN(true));
    } else {
      all->children.push_back(std::move(condition));
    }
  }
  if (reader.filters->filters.empty()) reader.filters.reset();
  if (all->children.size() == 1) {
    followed.condition = std::move(all->children[0]);
  } else if (!all->children.empty()) {
    followed.condition = std::move(all);
  }
  return followed;
}

}  // namespace scoter
