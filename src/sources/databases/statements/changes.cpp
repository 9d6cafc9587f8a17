#include "sources/databases/statements/changes.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/parser/statement/insert_statement.hpp>
#include <duckdb/planner/operator_extension.hpp>
#include <duckdb/planner/planner_extension.hpp>

#include "sources/databases/catalog/catalog.hpp"
#include "sources/databases/catalog/schema.hpp"
#include "sources/databases/catalog/source_scan.hpp"
#include "sources/databases/statements/given_values.hpp"
#include "sources/databases/statements/shapes.hpp"
#include "sources/databases/write/change_operator.hpp"
#include "sources/databases/write/new_table.hpp"

namespace scoter {
namespace {

using Values = duckdb::vector<OwnedExpression>;
using Type = LogicalOperatorType;

bool any_operator(LogicalOperator& op, const std::function<bool(LogicalOperator&)>& fits) {
  return fits(op) || std::ranges::any_of(op.children, [&](const auto& child) {
           return any_operator(*child, fits);
         });
}

// A scalar subquery calls error(), which counts as volatile.
bool varies(const Expression& value) {
  bool found = value.type == ExpressionType::BOUND_FUNCTION &&
               value.Cast<duckdb::BoundFunctionExpression>().function.name != "error" &&
               value.Cast<duckdb::BoundFunctionExpression>().function.GetStability() ==
                   duckdb::FunctionStability::VOLATILE;
  duckdb::ExpressionIterator::EnumerateChildren(
      value, [&](const Expression& part) { found = found || varies(part); });
  return found;
}

bool is_volatile(LogicalOperator& op) {
  bool found = op.type == Type::LOGICAL_SAMPLE;
  duckdb::LogicalOperatorVisitor::EnumerateExpressions(
      op, [&](OwnedExpression* own) { found = found || varies(**own); });
  return found;
}

bool is_whole_list(const LogicalOperator& projection, const duckdb::LogicalExpressionGet& list) {
  return std::ranges::equal(
      projection.expressions, column_range(0, list.expr_types.size()),
      [](const auto& own, size_t place) {
        return own->type == ExpressionType::BOUND_COLUMN_REF &&
               own->template Cast<duckdb::BoundColumnRefExpression>().binding.column_index == place;
      });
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

  void fill(SourceColumn column, LogicalOperator& rows, size_t place) {
    if (column.stored.type.empty()) {
      throw duckdb::BinderException(
          "The column \"%s\" can't be written: the source numbers or computes it, or it is read as "
          "bytes",
          column.name);
    }
    if (rows.type == Type::LOGICAL_PROJECTION && !change.definition)
      uncast(context_, rows.expressions[place], column, change.dialect());
    pass_on(rows, place);
    if (rows.type == Type::LOGICAL_GET && !change.definition) {
      auto& files = rows.Cast<duckdb::LogicalGet>();
      if (auto text = all_digits_in(context_, files, place, column, change.dialect()))
        values.back() = std::move(text);
    }
    const auto sent = change.dialect().type_to_send(column, values.back()->return_type);
    if (sent || change.definition) change.exact.insert(change.columns.size());
    if (sent && !change.definition) {
      column.stored.is_native &= sent->id() == column.type.id();
      column.type = *sent;
    }
    change.columns.push_back(std::move(column));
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
      if (is_list && rows.expressions[place]->type == ExpressionType::BOUND_COLUMN_REF) {
        auto& list = rows.children[0]->Cast<duckdb::LogicalExpressionGet>();
        auto& value = rows.expressions[place]->Cast<duckdb::BoundColumnRefExpression>();
        if (takes_default(list, value.binding.column_index, column)) continue;

        if (is_whole_list(rows, list)) {
          recast(context_, list, place, column, change.dialect());
          value.return_type = list.expr_types[place];
        }
      }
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
    NewTable made = new_table(info, create.schema.name, writing_dialect(create.schema.catalog));
    change = {.source = *source,
              .table = std::make_shared<SourceTable>(std::move(made.table)),
              .definition = std::move(made.definition),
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
  keep_srids(binder.context, reading.change, reading.values, top);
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
  // Another attachment may lead to the same table, which a replacement would lock.
  const bool reads = any_operator(*top, [&](const LogicalOperator& own) {
    const Attachment* source = source_read_by(own);
    return source && (change.replaced ||
                      source->pool->source().describe() == change.source.pool->source().describe());
  });
  top = make_uniq<LogicalChange>(std::move(reading.change), std::move(top), reads,
                                 binder.GenerateTableIndex());
  binder.SetAlwaysRequireRebind();
}

// DuckDB asks this about a statement that it couldn't bind. Its own error would say that the table
// has no keys.
struct UpsertRefusal final : duckdb::OperatorExtension {
  UpsertRefusal() : OperatorExtension() {
    Bind = [](ClientContext& context, duckdb::Binder&, duckdb::OperatorExtensionInfo*,
              duckdb::SQLStatement& statement) {
      const auto* insert = dynamic_cast<duckdb::InsertStatement*>(&statement);
      if (!insert || !insert->on_conflict_info) return duckdb::BoundStatement();
      const auto table = duckdb::Catalog::GetEntry<duckdb::TableCatalogEntry>(
          context, insert->catalog, insert->schema, insert->table,
          duckdb::OnEntryNotFound::RETURN_NULL);
      if (table && source_of(table->catalog)) refuse_to_write(table->catalog);
      return duckdb::BoundStatement();
    };
  }

  std::string GetName() override { return "scoter_upserts"; }
  duckdb::unique_ptr<duckdb::LogicalExtensionOperator> Deserialize(duckdb::Deserializer&) override {
    throw duckdb::SerializationException("%s has no operators", GetName());
  }
};

// DuckDB rolls a stream back unless it is read to its end.
void finish_before_answering(duckdb::Binder& binder) {
  auto& properties = binder.GetStatementProperties();
  for (const auto& name : std::views::keys(properties.modified_databases)) {
    const auto catalog = duckdb::Catalog::GetCatalogEntry(binder.context, name);
    if (catalog && source_of(*catalog))
      properties.output_type = duckdb::QueryResultOutputType::FORCE_MATERIALIZED;
  }
}

}  // namespace

void register_source_changes(duckdb::DBConfig& config) {
  duckdb::OperatorExtension::Register(config, duckdb::make_shared_ptr<UpsertRefusal>());
  duckdb::PlannerExtension extension;
  extension.post_bind_function = [](duckdb::PlannerExtensionInput& input,
                                    duckdb::BoundStatement& bound) {
    if (!bound.plan) return;
    OwnedOperator& top =
        bound.plan->type == Type::LOGICAL_EXPLAIN ? bound.plan->children[0] : bound.plan;
    take_over(input.binder, top, top);
    finish_before_answering(input.binder);
  };
  duckdb::PlannerExtension::Register(config, std::move(extension));
}

}  // namespace scoter
