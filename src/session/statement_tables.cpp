// DuckDB's own walk through a query doesn't tell where a CTE's name holds, so this has its own.
#include "session/statement_tables.hpp"

#include <duckdb/function/scalar_macro_function.hpp>
#include <duckdb/function/table_macro_function.hpp>
#include <duckdb/parser/expression/list.hpp>
#include <duckdb/parser/parsed_data/create_index_info.hpp>
#include <duckdb/parser/parsed_data/create_macro_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/create_type_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/query_node/list.hpp>
#include <duckdb/parser/statement/list.hpp>
#include <duckdb/parser/tableref/list.hpp>

namespace scoter {
namespace {

using duckdb::StringUtil;
using NameKind = TableName::Kind;

void add_name(std::vector<TableName>& names, TableName name) {
  const auto is_it = [&](const TableName& other) {
    if (name.kind == NameKind::file) return name == other;
    return name.kind == other.kind && StringUtil::CIEquals(name.catalog, other.catalog) &&
           StringUtil::CIEquals(name.schema, other.schema) &&
           StringUtil::CIEquals(name.name, other.name);
  };
  if (std::ranges::none_of(names, is_it)) names.push_back(std::move(name));
}

bool holds_rows(duckdb::CatalogType type) {
  return type == duckdb::CatalogType::TABLE_ENTRY || type == duckdb::CatalogType::VIEW_ENTRY;
}

class TableFinder {
 public:
  std::vector<TableName> reads;
  std::vector<TableName> writes;

  void visit(duckdb::SQLStatement& statement) {
    using Type = duckdb::StatementType;
    switch (statement.type) {
      case Type::SELECT_STATEMENT:
        visit_all(statement.Cast<duckdb::SelectStatement>().node);
        return;
      case Type::INSERT_STATEMENT:
        visit(statement.Cast<duckdb::InsertStatement>());
        return;
      case Type::UPDATE_STATEMENT: {
        auto& own = statement.Cast<duckdb::UpdateStatement>();
        change(*own.table);
        visit_all(own.cte_map, own.from_table, own.set_info, own.returning_list);
        return;
      }
      case Type::DELETE_STATEMENT: {
        auto& own = statement.Cast<duckdb::DeleteStatement>();
        change(*own.table);
        visit_all(own.cte_map, own.using_clauses, own.condition, own.returning_list);
        return;
      }
      case Type::MERGE_INTO_STATEMENT: {
        auto& own = statement.Cast<duckdb::MergeIntoStatement>();
        change(*own.target);
        visit_all(own.cte_map, own.source, own.join_condition, own.returning_list);
        for (auto& actions : std::views::values(own.actions)) visit(actions);
        return;
      }
      case Type::COPY_STATEMENT:
        visit(*statement.Cast<duckdb::CopyStatement>().info);
        return;
      case Type::EXPORT_STATEMENT:
        add_name(writes, file_of(*statement.Cast<duckdb::ExportStatement>().info));
        return;
      case Type::CREATE_STATEMENT:
        visit(*statement.Cast<duckdb::CreateStatement>().info);
        return;
      case Type::ALTER_STATEMENT: {
        const auto& own = *statement.Cast<duckdb::AlterStatement>().info;
        if (holds_rows(own.GetCatalogType())) write(own, own.name);
        return;
      }
      case Type::DROP_STATEMENT: {
        const auto& own = *statement.Cast<duckdb::DropStatement>().info;
        if (holds_rows(own.type)) write(own, own.name);
        return;
      }
      case Type::CALL_STATEMENT:
        call(*statement.Cast<duckdb::CallStatement>().function);
        return;
      case Type::SET_STATEMENT:
        if (statement.Cast<duckdb::SetStatement>().set_type == duckdb::SetType::SET)
          visit(statement.Cast<duckdb::SetVariableStatement>().value);
        return;
      case Type::EXPLAIN_STATEMENT:
        visit(statement.Cast<duckdb::ExplainStatement>().stmt);
        return;
      case Type::PREPARE_STATEMENT:
        visit(statement.Cast<duckdb::PrepareStatement>().statement);
        return;
      case Type::MULTI_STATEMENT:
        visit(statement.Cast<duckdb::MultiStatement>().statements);
        return;
      default:
        return;
    }
  }

 private:
  // The CTEs among these hold for those that follow them, and no further.
  void visit_all(auto&... parts) {
    const size_t outer = ctes_.size();
    (visit(parts), ...);
    ctes_.resize(outer);
  }

  template <class Part>
  void visit(duckdb::unique_ptr<Part>& part) {
    if (part) visit(*part);
  }

  template <class Part>
  void visit(duckdb::vector<Part>& parts) {
    for (Part& part : parts) visit(part);
  }

  void write(const auto& place, const std::string& name) {
    add_name(writes, {NameKind::table, place.catalog, place.schema, name});
  }

  void change(duckdb::TableRef& target) {
    if (target.type != duckdb::TableReferenceType::BASE_TABLE) return;
    const auto& own = target.Cast<duckdb::BaseTableRef>();
    for (auto* names : {&reads, &writes})
      add_name(*names, {NameKind::table, own.catalog_name, own.schema_name, own.table_name});
  }

  void call(duckdb::ParsedExpression& function) {
    if (function.GetExpressionClass() == duckdb::ExpressionClass::FUNCTION) {
      const auto& own = function.Cast<duckdb::FunctionExpression>();
      add_name(reads, {NameKind::function, own.catalog, own.schema, own.function_name});
    }
    visit(function);
  }

  static TableName file_of(const duckdb::CopyInfo& copy) {
    return {.kind = NameKind::file, .name = copy.file_path};
  }

  void visit(duckdb::CopyInfo& copy) {
    add_name(copy.is_from ? reads : writes, file_of(copy));
    if (!copy.select_statement)
      add_name(copy.is_from ? writes : reads,
               {NameKind::table, copy.catalog, copy.schema, copy.table});
    visit(copy.select_statement);
  }

  void visit(duckdb::SelectStatement& query) { visit(query.node); }

  void visit(duckdb::InsertStatement& insert) {
    write(insert, insert.table);
    visit_all(insert.cte_map, insert.select_statement, insert.on_conflict_info,
              insert.returning_list);
  }

  void visit(duckdb::OnConflictInfo& conflict) { visit_all(conflict.condition, conflict.set_info); }
  void visit(duckdb::UpdateSetInfo& set) { visit_all(set.expressions, set.condition); }
  void visit(duckdb::MergeIntoAction& action) {
    visit_all(action.condition, action.update_info, action.expressions);
  }

  void visit(duckdb::CreateInfo& info) {
    using Type = duckdb::CatalogType;
    if (info.type == Type::TABLE_ENTRY) {
      write(info, info.Cast<duckdb::CreateTableInfo>().table);
      visit(info.Cast<duckdb::CreateTableInfo>().query);
    } else if (info.type == Type::VIEW_ENTRY) {
      write(info, info.Cast<duckdb::CreateViewInfo>().view_name);
      visit(info.Cast<duckdb::CreateViewInfo>().query);
    } else if (info.type == Type::INDEX_ENTRY) {
      write(info, info.Cast<duckdb::CreateIndexInfo>().table);
    } else if (info.type == Type::TYPE_ENTRY) {
      visit(info.Cast<duckdb::CreateTypeInfo>().query);
    } else if (info.type == Type::MACRO_ENTRY || info.type == Type::TABLE_MACRO_ENTRY) {
      visit(info.Cast<duckdb::CreateMacroInfo>().macros);
    }
  }

  void visit(duckdb::MacroFunction& macro) {
    if (macro.type == duckdb::MacroType::TABLE_MACRO) {
      visit(macro.Cast<duckdb::TableMacroFunction>().query_node);
    } else {
      visit(macro.Cast<duckdb::ScalarMacroFunction>().expression);
    }
  }

  void visit(duckdb::CommonTableExpressionMap& ctes) {
    for (auto& [name, cte] : ctes.map) {
      visit(cte->query);
      ctes_.push_back(name);
    }
  }

  void visit(duckdb::QueryNode& node) {
    const size_t outer = ctes_.size();
    visit(node.cte_map);
    if (node.type == duckdb::QueryNodeType::SELECT_NODE) {
      auto& own = node.Cast<duckdb::SelectNode>();
      visit_all(own.from_table, own.select_list, own.where_clause, own.groups.group_expressions,
                own.having, own.qualify);
    } else if (node.type == duckdb::QueryNodeType::SET_OPERATION_NODE) {
      visit(node.Cast<duckdb::SetOperationNode>().children);
    } else if (node.type == duckdb::QueryNodeType::RECURSIVE_CTE_NODE) {
      auto& own = node.Cast<duckdb::RecursiveCTENode>();
      visit(own.left);
      ctes_.push_back(own.ctename);
      visit(own.right);
    }
    duckdb::ParsedExpressionIterator::EnumerateQueryNodeModifiers(
        node, [&](auto& expression) { visit(expression); });
    ctes_.resize(outer);
  }

  void visit(duckdb::BaseTableRef& table) {
    const bool may_be_cte =
        table.catalog_name.empty() &&
        (table.schema_name.empty() || StringUtil::CIEquals(table.schema_name, "recurring"));
    const auto is_it = [&](const std::string& cte) {
      return StringUtil::CIEquals(cte, table.table_name);
    };
    if (!may_be_cte || std::ranges::none_of(ctes_, is_it))
      add_name(reads, {NameKind::table, table.catalog_name, table.schema_name, table.table_name});
  }

  void visit(duckdb::PivotColumn& pivot) { visit_all(pivot.pivot_expressions, pivot.subquery); }

  void visit(duckdb::TableRef& from) {
    using Type = duckdb::TableReferenceType;
    if (from.type == Type::BASE_TABLE) visit(from.Cast<duckdb::BaseTableRef>());
    if (from.type == Type::SUBQUERY) visit(from.Cast<duckdb::SubqueryRef>().subquery);
    if (from.type == Type::TABLE_FUNCTION) call(*from.Cast<duckdb::TableFunctionRef>().function);
    if (from.type == Type::EXPRESSION_LIST) visit(from.Cast<duckdb::ExpressionListRef>().values);
    if (from.type == Type::SHOW_REF) visit(from.Cast<duckdb::ShowRef>().query);
    if (from.type == Type::JOIN) {
      auto& own = from.Cast<duckdb::JoinRef>();
      visit_all(own.left, own.right, own.condition);
    }
    if (from.type == Type::PIVOT) {
      auto& own = from.Cast<duckdb::PivotRef>();
      visit_all(own.source, own.aggregates, own.pivots);
    }
  }

  void visit(duckdb::ParsedExpression& expression) {
    duckdb::ParsedExpressionIterator::EnumerateChildren(
        expression, [&](duckdb::ParsedExpression& child) { visit(child); });
    if (expression.GetExpressionClass() == duckdb::ExpressionClass::SUBQUERY)
      visit(expression.Cast<duckdb::SubqueryExpression>().subquery);
  }

  std::vector<std::string> ctes_;
};

}  // namespace

std::pair<std::vector<TableName>, std::vector<TableName>> tables_read_and_written(
    duckdb::SQLStatement& statement) {
  TableFinder finder;
  finder.visit(statement);
  return {std::move(finder.reads), std::move(finder.writes)};
}

}  // namespace scoter
