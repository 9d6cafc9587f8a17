#include "sources/databases/statements/changes.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/common/exception/conversion_exception.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/planner_extension.hpp>

#include "sources/databases/catalog/catalog.hpp"
#include "sources/databases/catalog/schema.hpp"
#include "sources/databases/catalog/source_scan.hpp"
#include "sources/databases/write/change_operator.hpp"
#include "sources/databases/write/new_table.hpp"

namespace scoter {
namespace {

using duckdb::BoundCastExpression;
using Values = duckdb::vector<OwnedExpression>;
using Type = LogicalOperatorType;

bool is_cast(const Expression& value) {
  return value.type == ExpressionType::OPERATOR_CAST && !value.Cast<BoundCastExpression>().try_cast;
}

// The error of a constant that has no value of its type.
std::optional<std::string> failure_of(ClientContext& context, const Expression& value) try {
  if (value.IsFoldable()) duckdb::ExpressionExecutor::EvaluateScalar(context, value);
  return std::nullopt;
} catch (const duckdb::ConversionException& error) {
  return duckdb::ErrorData(error).RawMessage();
}

bool stands_for_default(const Expression& value) {
  return value.GetAlias() == kSourceDefault ||
         (is_cast(value) && stands_for_default(*value.Cast<BoundCastExpression>().child));
}

// Whether all rows of VALUES leave this column to the source.
bool examine_values(ClientContext& context, const duckdb::LogicalExpressionGet& list, size_t place,
                    const std::string& column) {
  size_t defaults = 0;
  for (const auto& row : list.expressions) {
    defaults += stands_for_default(*row[place]);
    if (const auto error = is_cast(*row[place]) ? failure_of(context, *row[place]) : std::nullopt)
      refuse_to_store(column, *error);
  }
  if (defaults == 0 || defaults == list.expressions.size()) return defaults > 0;
  throw duckdb::BinderException(
      "Only the source knows the default of \"%s\", so either all rows take it or none", column);
}

bool any_operator(LogicalOperator& op, const std::function<bool(LogicalOperator&)>& fits) {
  return fits(op) || std::ranges::any_of(op.children, [&](const auto& child) {
           return any_operator(*child, fits);
         });
}

bool is_volatile(LogicalOperator& op) {
  bool found = op.type == Type::LOGICAL_SAMPLE;
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      op, [&](OwnedExpression* own) { found = found || (*own)->IsVolatile(); });
  return found;
}

// Reads one of the binder's operators as a change, and the expressions that give its rows.
class Reading {
 public:
  explicit Reading(ClientContext& context) : context_(context) {}

  Change change;
  Values values;

  // False if it changes no source, or is left to the source's catalog.
  bool read(LogicalOperator& op) {
    if (op.type == Type::LOGICAL_INSERT) return read(op.Cast<duckdb::LogicalInsert>());
    if (op.type == Type::LOGICAL_UPDATE) return read(op.Cast<duckdb::LogicalUpdate>());
    if (op.type == Type::LOGICAL_DELETE) return read(op.Cast<duckdb::LogicalDelete>());
    return op.type == Type::LOGICAL_CREATE_TABLE && read(op.Cast<duckdb::LogicalCreateTable>());
  }

 private:
  std::shared_ptr<const SourceTable> table_of(duckdb::CatalogEntry& entry) const {
    duckdb::unique_ptr<duckdb::FunctionData> bound;
    entry.Cast<duckdb::TableCatalogEntry>().GetScanFunction(context_, bound);
    return bound->Cast<BoundTable>().table;
  }

  bool aim_at(duckdb::TableCatalogEntry& entry, Change::Kind kind) {
    const auto source = source_of(entry.catalog);
    if (!source) return false;
    writing_dialect(entry.catalog);
    change = {kind, *source, table_of(entry)};
    if (change.table->why_read_only.empty()) return true;
    throw duckdb::BinderException(R"(Can't change "%s" in the source "%s": %s)", entry.name,
                                  source->name, change.table->why_read_only);
  }

  // The change makes the cast to the column's type itself, because DuckDB's error names no column.
  void fill(const SourceColumn& column, LogicalOperator& rows, size_t place) {
    if (column.stored.type.empty())
      throw duckdb::BinderException("The column \"%s\" is read as bytes, so it can't be written",
                                    column.name);
    if (rows.type == Type::LOGICAL_PROJECTION && !change.definition) {
      OwnedExpression& own = rows.expressions[place];
      if (is_cast(*own) && (!own->IsFoldable() || failure_of(context_, *own)))
        own = std::move(own->Cast<BoundCastExpression>().child);
    }
    change.columns.push_back(column);
    pass_on(rows, place);
  }

  void pass_on(LogicalOperator& rows, size_t place) {
    if (rows.type != Type::LOGICAL_PROJECTION) rows.ResolveOperatorTypes();
    const LogicalType& type = rows.type == Type::LOGICAL_PROJECTION
                                  ? rows.expressions[place]->return_type
                                  : rows.types[place];
    values.push_back(
        make_uniq<duckdb::BoundColumnRefExpression>(type, rows.GetColumnBindings()[place]));
  }

  bool read(duckdb::LogicalInsert& insert) {
    if (!aim_at(insert.table, Change::Kind::insert)) return false;
    LogicalOperator& rows = *insert.children[0];
    const bool is_list = rows.type == Type::LOGICAL_PROJECTION &&
                         rows.children[0]->type == Type::LOGICAL_EXPRESSION_GET;
    for (size_t i = 0; i < change.table->columns.size(); ++i) {
      const SourceColumn& column = change.table->columns[i];
      const idx_t place =
          insert.column_index_map.empty() ? i : insert.column_index_map[duckdb::PhysicalIndex(i)];
      if (place == duckdb::DConstants::INVALID_INDEX) continue;
      if (is_list && rows.expressions[place]->type == ExpressionType::BOUND_COLUMN_REF &&
          examine_values(context_, rows.children[0]->Cast<duckdb::LogicalExpressionGet>(),
                         rows.expressions[place]
                             ->Cast<duckdb::BoundColumnRefExpression>()
                             .binding.column_index,
                         column.name))
        continue;
      fill(column, rows, place);
    }
    return true;
  }

  bool read(duckdb::LogicalUpdate& update) {
    if (!aim_at(update.table, Change::Kind::update)) return false;
    LogicalOperator& rows = *update.children[0];
    for (size_t i = 0; i < update.columns.size(); ++i) {
      const SourceColumn& column = change.table->columns[update.columns[i].index];
      if (update.expressions[i]->type == ExpressionType::VALUE_DEFAULT) {
        change.to_default.push_back(column);
      } else {
        fill(column, rows, change.columns.size());
      }
    }
    for (size_t i = values.size(); i < rows.expressions.size(); ++i) pass_on(rows, i);
    return true;
  }

  bool read(duckdb::LogicalDelete& remove) {
    if (!aim_at(remove.table, Change::Kind::remove)) return false;
    values = std::move(remove.expressions);
    return true;
  }

  bool read(duckdb::LogicalCreateTable& create) {
    const auto source = source_of(create.schema.catalog);
    if (!source || create.children.empty()) return false;
    const auto& info = create.info->Base();
    const auto old = create.schema.GetEntry(create.schema.GetCatalogTransaction(context_),
                                            duckdb::CatalogType::TABLE_ENTRY, info.table);
    if (old && info.on_conflict != duckdb::OnCreateConflict::REPLACE_ON_CONFLICT) return false;
    auto [table, definition] =
        new_table(info, create.schema.name, writing_dialect(create.schema.catalog));
    change = {.source = *source,
              .table = std::make_shared<SourceTable>(std::move(table)),
              .definition = std::move(definition),
              .replaced = old ? table_of(*old.get_mutable()) : nullptr};
    for (const SourceColumn& column : change.table->columns)
      fill(column, *create.children[0], values.size());
    return true;
  }

  ClientContext& context_;
};

// The binder puts a statement's WITH above it. `top` is the first of those.
void take_over(duckdb::Binder& binder, OwnedOperator& top, OwnedOperator& op) {
  if (op->type == Type::LOGICAL_MATERIALIZED_CTE) {
    take_over(binder, top, op->children[1]);
    return;
  }
  Reading reading(binder.context);
  if (!reading.read(*op)) return;
  const Change& change = reading.change;
  if (reading.values.empty())
    reading.values.push_back(make_uniq<duckdb::BoundConstantExpression>(Value::BOOLEAN(true)));
  auto rows =
      make_uniq<duckdb::LogicalProjection>(binder.GenerateTableIndex(), std::move(reading.values));
  rows->AddChild(std::move(op->children[0]));
  op = std::move(rows);
  if (change.kind != Change::Kind::insert && change.table->row_ids_repeat &&
      any_operator(*top, is_volatile)) {
    throw duckdb::BinderException(
        "\"%s\" has no primary key, so a change can't treat equal rows differently, as random() "
        "would",
        change.table->name);
  }
  const bool reads = any_operator(*top, [&](const LogicalOperator& own) {
    const Attachment* source = source_read_by(own);
    return source && source->pool->source().describe() == change.source.pool->source().describe();
  });
  top = make_uniq<LogicalChange>(std::move(reading.change), std::move(top), reads,
                                 binder.GenerateTableIndex());
  binder.SetAlwaysRequireRebind();
}

}  // namespace

void register_source_changes(duckdb::DBConfig& config) {
  duckdb::PlannerExtension extension;
  extension.post_bind_function = [](duckdb::PlannerExtensionInput& input,
                                    duckdb::BoundStatement& bound) {
    if (!bound.plan) return;
    OwnedOperator& top =
        bound.plan->type == Type::LOGICAL_EXPLAIN ? bound.plan->children[0] : bound.plan;
    take_over(input.binder, top, top);
  };
  duckdb::PlannerExtension::Register(config, std::move(extension));
}

}  // namespace scoter
