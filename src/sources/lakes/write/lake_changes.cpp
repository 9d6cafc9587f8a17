#include "sources/lakes/write/lake_changes.hpp"

#include <deque>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/optimizer/column_binding_replacer.hpp>

#include "base/guarded_files.hpp"
#include "sources/lakes/read/bound_lake.hpp"
#include "sources/lakes/write/changed_rows.hpp"
#include "sources/lakes/write/planned_change.hpp"
#include "sources/lakes/write/steps.hpp"

namespace scoter {
namespace {

using duckdb::BoundMergeIntoAction;
using duckdb::LogicalGet;
using duckdb::MergeActionType;
using duckdb::TableCatalogEntry;
using Type = LogicalOperatorType;

bool is_lake(duckdb::Catalog& catalog) {
  const std::string type = catalog.GetCatalogType();
  return type == "ducklake" || type == "iceberg" || type == "delta";
}

// The table whose rows a statement finds by their ids, or null.
TableCatalogEntry* table_changed_by(const LogicalOperator& op) {
  if (op.type == Type::LOGICAL_DELETE) return &op.Cast<duckdb::LogicalDelete>().table;
  if (op.type == Type::LOGICAL_UPDATE) return &op.Cast<duckdb::LogicalUpdate>().table;
  return op.type == Type::LOGICAL_MERGE_INTO ? &op.Cast<duckdb::LogicalMergeInto>().table : nullptr;
}

void add_scans_of_ids(const LogicalOperator& op, std::vector<LogicalGet*>& scans) {
  for (const auto& child : op.children) {
    add_scans_of_ids(*child, scans);
    auto* get = child->type == Type::LOGICAL_GET ? &child->Cast<LogicalGet>() : nullptr;
    if (get && is_lake_scan(*get) &&
        std::ranges::count(get->GetColumnIds(),
                           duckdb::MultiFileReader::COLUMN_IDENTIFIER_FILE_ROW_NUMBER,
                           &duckdb::ColumnIndex::GetPrimaryIndex) > 0)
      scans.push_back(get);
  }
}

std::vector<LogicalGet*> scans_of_ids(const LogicalOperator& op) {
  std::vector<LogicalGet*> scans;
  add_scans_of_ids(op, scans);
  return scans;
}

// Such as a compaction, which numbers rows by the order in which they come.
bool is_another_extensions(const LogicalOperator& op) {
  return op.type == Type::LOGICAL_EXTENSION_OPERATOR && !dynamic_cast<const CustomOperator*>(&op) &&
         !duckdb::StringUtil::CIStartsWith(op.GetName(), "scoter_");
}

bool has_a_default(const Expressions& values) {
  return std::ranges::count(values, ExpressionType::VALUE_DEFAULT, &Expression::GetExpressionType) >
         0;
}

Expressions in_table_order(const duckdb::vector<duckdb::PhysicalIndex>& columns,
                           Expressions values) {
  Expressions ordered(values.size());
  for (size_t i = 0; i < values.size(); ++i) ordered.at(columns[i].index) = std::move(values[i]);
  return ordered;
}

Expressions joined(Expressions first, Expressions second) {
  std::ranges::move(second, std::back_inserter(first));
  return first;
}

// The extensions refuse two actions that delete, and an ERROR action has DuckDB's own message.
bool comes_apart(const duckdb::LogicalMergeInto& merge) {
  size_t deleting = 0;
  for (const auto& action : merge.actions | std::views::values | std::views::join) {
    const MergeActionType type = action->action_type;
    if (type == MergeActionType::MERGE_ERROR || has_a_default(action->expressions)) return false;
    if (type == MergeActionType::MERGE_INSERT && action->expressions.empty()) return false;
    deleting += type == MergeActionType::MERGE_UPDATE || type == MergeActionType::MERGE_DELETE;
  }
  return deleting < 2;
}

template <class To, class From>
duckdb::unique_ptr<To> like(const From& statement, duckdb::unique_ptr<To> own) {
  for (const auto& value : statement.bound_defaults) own->bound_defaults.push_back(value->Copy());
  for (const auto& rule : statement.bound_constraints)
    own->bound_constraints.push_back(rule->Copy());
  return own;
}

class Spreading {
 public:
  Spreading(duckdb::Binder& binder, LogicalGet* target, bool runs)
      : binder_(binder), target_(target), runs_(runs) {}

  OwnedOperator of(OwnedOperator statement) && {
    const auto* update = statement->type == Type::LOGICAL_UPDATE
                             ? &statement->Cast<duckdb::LogicalUpdate>()
                             : nullptr;
    if (update && !has_a_default(update->expressions)) {
      add_update(statement->Cast<duckdb::LogicalUpdate>());
    } else if (statement->type == Type::LOGICAL_MERGE_INTO &&
               comes_apart(statement->Cast<duckdb::LogicalMergeInto>())) {
      add_merge(statement->Cast<duckdb::LogicalMergeInto>());
    } else {
      OwnedOperator rows = std::move(std::exchange(statement->children, {})[0]);
      add(std::move(statement), std::move(rows));
    }
    OwnedOperator plan = std::move(steps_).finish();
    for (KeptRows& rows : kept_ | std::views::reverse)
      plan = std::move(rows).around(std::move(plan));
    return plan;
  }

 private:
  PlannedChange plan(OwnedOperator change, LogicalOperator& rows) const {
    LogicalGet* target = table_changed_by(*change) ? target_ : nullptr;
    return {binder_.context, std::move(change), rows.GetColumnBindings(), rows.types, target};
  }

  void add(OwnedOperator change, OwnedOperator rows) {
    const bool only_inserts = !table_changed_by(*change);
    const PlannedChange planned = plan(std::move(change), *rows);
    if (const auto files =
            only_inserts ? NewFiles::of(binder_.context, planned, runs_) : std::nullopt) {
      steps_.take_files(planned, *files, files->over(std::move(rows), binder_));
    } else {
      steps_.take_rows(planned, std::move(rows));
    }
  }

  // Each row has the table's columns, and then its id.
  void add(duckdb::unique_ptr<duckdb::LogicalUpdate> update, OwnedOperator rows) {
    const size_t width = update->table.GetColumns().PhysicalColumnCount();
    // It takes the first of two changes to a row, where Iceberg refuses them.
    if (update->table.catalog.GetCatalogType() == "ducklake")
      rows = once_for_each_id(binder_, std::move(rows));
    update->expressions = columns_of(*rows, 0, width);
    for (size_t i = 0; i < width; ++i) update->columns.emplace_back(i);
    update->update_is_del_and_insert = true;
    const PlannedChange planned = plan(std::move(update), *rows);
    const auto files = NewFiles::of(binder_.context, planned, runs_);
    if (!files) {
      steps_.take_rows(planned, std::move(rows));
      return;
    }
    auto ids = columns_of(*rows, width);
    // A row that keeps its lineage has the first column of its id after the table's.
    auto values = columns_of(*rows, 0, files->update->types.size());
    const KeptRows& kept = kept_.emplace_back(binder_, std::move(rows));
    steps_.take_row_ids(planned, *files, kept.read(nullptr, std::move(ids)));
    steps_.take_files(planned, *files, files->over(kept.read(nullptr, std::move(values)), binder_));
  }

  void add_update(duckdb::LogicalUpdate& update) {
    OwnedOperator& rows = update.children[0];
    auto columns =
        joined(in_table_order(update.columns, std::move(update.expressions)),
               columns_of(*rows, rows->types.size() - update.table.GetRowIdColumns().size()));
    add(like(update, make_uniq<duckdb::LogicalUpdate>(update.table)),
        projected(binder_, std::move(rows), std::move(columns)));
  }

  void add_merge(duckdb::LogicalMergeInto& merge) {
    LogicalOperator& input = *merge.children[0];
    const Bindings before = input.GetColumnBindings();
    auto columns = columns_of(input);
    columns.push_back(action_of_row(merge));
    OwnedOperator rows = projected(binder_, std::move(merge.children[0]), std::move(columns));
    rename(merge, before, rows->GetColumnBindings());
    const auto all = columns_of(*rows);
    const auto takes = [&](ExpressionType comparison, Value number) {
      return make_uniq<duckdb::BoundComparisonExpression>(
          comparison, all.back()->Copy(),
          make_uniq<duckdb::BoundConstantExpression>(std::move(number)));
    };
    auto changed = make_uniq<duckdb::LogicalFilter>(
        takes(ExpressionType::COMPARE_DISTINCT_FROM, Value(LogicalTypeId::UBIGINT)));
    changed->AddChild(std::move(rows));
    changed->ResolveOperatorTypes();
    LogicalOperator& kept_rows = *changed;
    const KeptRows& kept = kept_.emplace_back(binder_, std::move(changed));
    size_t number = 0;
    for (const auto& action : merge.actions | std::views::values | std::views::join) {
      auto ids = columns_of(kept_rows, merge.row_id_start, merge.table.GetRowIdColumns().size());
      add_action(merge, *action, kept,
                 takes(ExpressionType::COMPARE_EQUAL, Value::UBIGINT(number++)), std::move(ids));
    }
    steps_.give(count_of(kept.read()));
  }

  void add_action(const duckdb::LogicalMergeInto& merge, BoundMergeIntoAction& action,
                  const KeptRows& kept, OwnedExpression is_taken, Expressions ids) {
    if (action.action_type == MergeActionType::MERGE_UPDATE) {
      auto values = in_table_order(action.columns, std::move(action.expressions));
      add(like(merge, make_uniq<duckdb::LogicalUpdate>(merge.table)),
          kept.read(std::move(is_taken), joined(std::move(values), std::move(ids))));
    } else if (action.action_type == MergeActionType::MERGE_DELETE) {
      OwnedOperator rows = kept.read(std::move(is_taken), std::move(ids));
      OwnedOperator deletion = make_uniq<duckdb::LogicalDelete>(merge.table, 0);
      deletion->expressions = columns_of(*rows);
      add(std::move(deletion), std::move(rows));
    } else if (action.action_type == MergeActionType::MERGE_INSERT) {
      auto insert = like(merge, make_uniq<duckdb::LogicalInsert>(merge.table, 0));
      insert->column_index_map = action.column_index_map;
      add(OwnedOperator(std::move(insert)),
          kept.read(std::move(is_taken), std::move(action.expressions)));
    }
  }

  static void rename(duckdb::LogicalMergeInto& merge, const Bindings& from, const Bindings& to) {
    duckdb::ColumnBindingReplacer replacer;
    for (size_t i = 0; i < from.size(); ++i)
      replacer.replacement_bindings.emplace_back(from[i], to[i]);
    for (const auto& action : merge.actions | std::views::values | std::views::join) {
      for (auto& value : action->expressions) replacer.VisitExpression(&value);
    }
  }

  OwnedOperator count_of(OwnedOperator rows) const {
    Expressions count;
    count.push_back(bind_aggregate(binder_.context, "count", std::move(columns_of(*rows).back())));
    auto total = make_uniq<duckdb::LogicalAggregate>(
        binder_.GenerateTableIndex(), binder_.GenerateTableIndex(), std::move(count));
    total->AddChild(std::move(rows));
    return total;
  }

  duckdb::Binder& binder_;
  LogicalGet* target_;
  bool runs_;
  Steps steps_{binder_};
  std::deque<KeptRows> kept_;
};

bool is_spread(ClientContext& context, const LogicalOperator& op) {
  if (op.children.size() != 1 || op.types != Types{LogicalTypeId::BIGINT}) return false;
  if (op.type == Type::LOGICAL_INSERT)
    return is_lake(op.Cast<duckdb::LogicalInsert>().table.catalog);
  if (op.type == Type::LOGICAL_CREATE_TABLE) {
    const auto& create = op.Cast<duckdb::LogicalCreateTable>();
    const duckdb::CreateTableInfo& table = create.info->Base();
    duckdb::Catalog& catalog = create.schema.catalog;
    return is_lake(catalog) &&
           (table.on_conflict == duckdb::OnCreateConflict::REPLACE_ON_CONFLICT ||
            !catalog.GetEntry(context, duckdb::CatalogType::TABLE_ENTRY, table.schema, table.table,
                              duckdb::OnEntryNotFound::RETURN_NULL));
  }
  TableCatalogEntry* table = table_changed_by(op);
  return table && is_lake(table->catalog) && scans_of_ids(op).size() == 1;
}

}  // namespace

void spread_lake_change(duckdb::Binder& binder, OwnedOperator& statement, bool runs) {
  // A WITH may stand before the statement.
  if (statement->type == Type::LOGICAL_MATERIALIZED_CTE) {
    spread_lake_change(binder, statement->children[1], runs);
    return;
  }
  if (!knows_the_lakes() || !is_spread(binder.context, *statement)) return;
  LogicalGet* target = table_changed_by(*statement) ? scans_of_ids(*statement)[0] : nullptr;
  statement = Spreading(binder, target, runs).of(std::move(statement));
  statement->ResolveOperatorTypes();
}

void create_within_limits(duckdb::Binder& binder, OwnedOperator& statement, bool runs) {
  if (statement->type != Type::LOGICAL_CREATE_TABLE || !GuardedFiles::of(binder.context) ||
      statement->Cast<duckdb::LogicalCreateTable>().schema.catalog.GetCatalogType() != "iceberg")
    return;
  statement->ResolveOperatorTypes();
  spread_lake_change(binder, statement, runs);
}

void keep_scans_of_changes(const LogicalOperator& statement, ScanVerdicts& scans) {
  for (const LogicalOperator* op : operators_of(statement)) {
    const auto keep = [&](const LogicalOperator* scan) {
      scans[scan] = {.head_reason = "the lake's extension looks for this scan"};
    };
    if (const TableCatalogEntry* table = table_changed_by(*op); table && !table->IsDuckTable())
      std::ranges::for_each(scans_of_ids(*op), keep);
    if (!is_another_extensions(*op)) continue;
    for (const LogicalOperator* below : operators_of(*op)) {
      if (below->type == Type::LOGICAL_GET && is_lake_scan(below->Cast<LogicalGet>())) keep(below);
    }
  }
}

}  // namespace scoter
