#include "sources/databases/statements/shapes.hpp"

#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "scoter/expression.hpp"
#include "sources/databases/catalog/source_scan.hpp"

namespace scoter {
namespace {

using duckdb::BoundColumnRefExpression;
using duckdb::BoundConstantExpression;
using duckdb::LogicalGet;

OwnedExpression bytes_at(ColumnBinding binding) {
  return make_uniq<BoundColumnRefExpression>(LogicalTypeId::BLOB, binding);
}

// The operator that has this index. A search for a copy ends at a DISTINCT, which goes by the text.
OwnedOperator* maker_of(OwnedOperator& op, idx_t index, bool is_for_a_copy) {
  if (std::ranges::count(op->GetTableIndex(), index) > 0) return &op;
  if (is_for_a_copy && op->type == LogicalOperatorType::LOGICAL_DISTINCT) return nullptr;
  for (auto& child : op->children) {
    if (auto* found = maker_of(child, index, is_for_a_copy)) return found;
  }
  return nullptr;
}

// The column that an operator reads in this place, if it is a source's scan and that has shapes.
const SourceColumn* shapes_in(const LogicalOperator& op, idx_t place) {
  const SourceTable* table = source_table_of(op);
  if (!table) return nullptr;
  const idx_t position = op.Cast<LogicalGet>().GetColumnIds()[place].GetPrimaryIndex();
  return position < table->columns.size() && has_shapes(table->columns[position])
             ? &table->columns[position]
             : nullptr;
}

OwnedExpression read_bytes(LogicalGet& scan, idx_t place) {
  scan.AddColumnId(kFirstBytes + scan.GetColumnIds()[place].GetPrimaryIndex());
  return bytes_at({scan.table_index, scan.GetColumnIds().size() - 1});
}

// Null unless the value is a copy of a shape. Its bytes then pass each projection beside its text.
OwnedExpression copied_bytes(OwnedOperator& query, const Expression& value) {
  if (value.type != ExpressionType::BOUND_COLUMN_REF) return nullptr;
  const auto [index, place] = value.Cast<BoundColumnRefExpression>().binding;
  OwnedOperator* found = maker_of(query, index, true);
  if (!found) return nullptr;
  LogicalOperator& op = **found;
  if (shapes_in(op, place)) return read_bytes(op.Cast<LogicalGet>(), place);
  if (op.type != LogicalOperatorType::LOGICAL_PROJECTION) return nullptr;
  OwnedExpression bytes = copied_bytes(op.children[0], *op.expressions[place]);
  if (!bytes) return nullptr;
  op.expressions.push_back(std::move(bytes));
  return bytes_at({index, op.expressions.size() - 1});
}

// Makes the scans fail whose SRIDs would be lost on the way into one column.
class SridGuard {
 public:
  SridGuard(ClientContext& context, OwnedOperator& query, const SourceColumn& target)
      : context_(context), query_(query), target_(target) {}

  void follow(const Expression& value) {
    duckdb::ExpressionIterator::EnumerateChildren(value,
                                                  [&](const Expression& part) { follow(part); });
    if (value.type == ExpressionType::BOUND_COLUMN_REF)
      follow(value.Cast<BoundColumnRefExpression>().binding);
  }

 private:
  void follow(ColumnBinding binding) {
    if (!followed_.insert(binding).second) return;
    OwnedOperator* found = maker_of(query_, binding.table_index, false);
    const LogicalOperator* op = found ? found->get() : nullptr;
    if (op && op->type == LogicalOperatorType::LOGICAL_PROJECTION) {
      follow(*op->expressions[binding.column_index]);
    } else if (op && op->type == LogicalOperatorType::LOGICAL_GET && op->children.empty()) {
      guard(*found, binding.column_index);
    } else {
      follow_all();  // a union, a WITH or an aggregate may give any of them
    }
  }

  void follow_all() {
    for (const LogicalOperator* op : operators_of(*query_)) {
      if (!source_table_of(*op)) continue;
      const auto& scan = op->Cast<LogicalGet>();
      for (const size_t place : column_range(0, scan.GetColumnIds().size()))
        follow({scan.table_index, place});
    }
  }

  // An UPDATE gives each text the SRID of the shape that it replaces.
  bool is_replaced(const LogicalGet& scan, const SourceColumn& column) const {
    return column.name == target_.name &&
           std::ranges::count(scan.GetColumnIds(), kFirstRowId,
                              &duckdb::ColumnIndex::GetPrimaryIndex) > 0;
  }

  void guard(OwnedOperator& scan, idx_t place) {
    const SourceColumn* column = shapes_in(*scan, place);
    if (!column || is_replaced(scan->Cast<LogicalGet>(), *column)) return;
    duckdb::vector<OwnedExpression> message;
    message.push_back(make_uniq<BoundConstantExpression>(std::format(
        R"(The column "{}" could lose the SRID of "{}"."{}". A shape keeps it only if it is )"
        "selected as it stands, without WITH, UNION, DISTINCT or GROUP BY, or by scoter_query",
        target_.name, source_table_of(*scan)->name, column->name)));
    // The first four bytes are the SRID.
    auto has_srid = make_uniq<duckdb::BoundComparisonExpression>(
        ExpressionType::COMPARE_GREATERTHANOREQUALTO, read_bytes(scan->Cast<LogicalGet>(), place),
        make_uniq<BoundConstantExpression>(Value::BLOB(R"(\x00\x00\x00\x01)")));
    auto filter = make_uniq<duckdb::LogicalFilter>(make_uniq<duckdb::BoundCaseExpression>(
        std::move(has_srid),
        duckdb::BoundCastExpression::AddCastToType(
            context_, bind_scalar(context_, "error", std::move(message)), LogicalTypeId::BOOLEAN),
        make_uniq<BoundConstantExpression>(Value::BOOLEAN(true))));
    filter->AddChild(std::move(scan));
    scan = std::move(filter);
  }

  ClientContext& context_;
  OwnedOperator& query_;
  const SourceColumn& target_;
  duckdb::column_binding_set_t followed_;
};

}  // namespace

void keep_srids(ClientContext& context, Change& change, duckdb::vector<OwnedExpression>& values,
                OwnedOperator& query) {
  for (size_t i = 0; i < change.columns.size(); ++i) {
    SourceColumn& column = change.columns[i];
    OwnedExpression& value = values[i];
    if (!has_shapes(column)) continue;
    if (auto bytes = copied_bytes(query, *value)) {
      value = std::move(bytes);
      column = as_bytes(column);
    } else {
      SridGuard(context, query, column).follow(*value);
    }
  }
}

}  // namespace scoter
