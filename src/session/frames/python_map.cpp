// A frame whose rows Python code makes from another one's.
#include "session/frames/python_map.hpp"

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/planner/expression_binder.hpp>

#include "base/archive.hpp"
#include "base/operator_copies.hpp"
#include "execution/lower/lower_custom.hpp"
#include "execution/python/map_processor.hpp"
#include "plan/duckdb_plan.hpp"
#include "plan/python_calls.hpp"
#include "session/frames/arrow_input.hpp"
#include "session/frames/frame_query.hpp"

namespace scoter {
namespace {

// Its expressions are the Custom node's input, and keep DuckDB from dropping those columns.
class LogicalPythonMap final : public CustomOperator {
 public:
  static constexpr const char* kName = kPythonCall;

  LogicalPythonMap(Custom custom, idx_t table_index)
      : custom_(std::move(custom)), table_index_(table_index) {}

  std::string GetName() const override { return custom_.name; }
  std::string GetExtensionName() const override { return kName; }
  const Custom& custom() const override { return custom_; }
  duckdb::vector<idx_t> GetTableIndex() const override { return {table_index_}; }
  Bindings GetColumnBindings() override {
    return GenerateColumnBindings(table_index_, custom_.types.size());
  }

  void Serialize(duckdb::Serializer& out) const override {
    LogicalExtensionOperator::Serialize(out);
    out.WriteProperty(201, "custom", Value::BLOB_RAW(encode(custom_)));
    out.WriteProperty(202, "table_index", table_index_);
    out.WriteProperty(203, "input", expressions);
  }

  static duckdb::unique_ptr<LogicalPythonMap> read(duckdb::Deserializer& in) {
    auto custom = decode<Custom>(duckdb::StringValue::Get(in.ReadProperty<Value>(201, "custom")));
    auto op =
        make_uniq<LogicalPythonMap>(std::move(custom), in.ReadProperty<idx_t>(202, "table_index"));
    in.ReadProperty(203, "input", op->expressions);
    return op;
  }

  // Where the head runs it.
  duckdb::PhysicalOperator& CreatePlan(ClientContext&,
                                       duckdb::PhysicalPlanGenerator& planner) override {
    const auto put_above = [&](OwnedOperator op) {
      op->SetEstimatedCardinality(estimated_cardinality);
      op->AddChild(std::move(children[0]));
      children[0] = std::move(op);
    };
    duckdb::vector<duckdb::BoundOrderByNode> keys;
    for (const auto& [column, direction, nulls] : custom_.sorted_by) {
      keys.emplace_back(
          direction, nulls,
          make_uniq<duckdb::BoundReferenceExpression>(type_of(*expressions[column]), column));
    }
    put_above(make_uniq<duckdb::LogicalProjection>(table_index_, std::move(expressions)));
    if (!keys.empty()) put_above(make_uniq<duckdb::LogicalOrder>(std::move(keys)));
    put_above(lower_custom(custom_, python_processor, table_index_));
    children[0]->ResolveOperatorTypes();
    return planner.CreatePlan(*children[0]);
  }

 protected:
  void ResolveTypes() override { types = custom_.types; }

 private:
  Custom custom_;
  idx_t table_index_;
};

duckdb::vector<OwnedExpression> all_columns_of(LogicalOperator& op) {
  op.ResolveOperatorTypes();
  duckdb::vector<OwnedExpression> columns;
  for (const auto& binding : op.GetColumnBindings()) {
    columns.push_back(
        make_uniq<duckdb::BoundColumnRefExpression>(op.types[columns.size()], binding));
  }
  return columns;
}

OwnedOperator projected(OwnedOperator input, duckdb::vector<OwnedExpression> columns,
                        duckdb::Binder& binder) {
  auto op = make_uniq<duckdb::LogicalProjection>(binder.GenerateTableIndex(), std::move(columns));
  op->AddChild(std::move(input));
  return op;
}

// Inside other types, DuckDB groups a day with 24 hours, and sorts them apart.
void require_sortable_as_grouped(const LogicalType& key) {
  if (!key.IsNested() || !duckdb::TypeVisitor::Contains(key, LogicalTypeId::INTERVAL)) return;
  throw duckdb::NotImplementedException(
      "map_groups can't group by %s. Make each interval a key of its own", key.ToString());
}

class MappedRows final : public Relation {
 public:
  // `input` is a step that no other frame reads, so it is never persisted.
  MappedRows(std::shared_ptr<const Relation> input, Custom custom,
             const duckdb::vector<std::string>& names)
      : input_(std::move(input)), custom_(std::move(custom)) {
    constexpr uint64_t kOwnOperators = 3;
    names_ = names;
    types_ = custom_.types;
    stores_rejects_ = input_->stores_rejects();
    levels_ = input_->levels() + kOwnOperators;
    operators_ = input_->operators() + kOwnOperators;
    ancestors_ = input_->ancestors() + 1;
  }

  bool reads_tables() const override { return input_->reads_tables(); }

  // Without a projection on each side, DuckDB's join order could move past the operator.
  OwnedOperator instantiate(duckdb::Binder& binder) const override {
    OwnedOperator rows = input_->instantiate(binder);
    auto columns = all_columns_of(*rows);
    for (const size_t key : custom_.partitioned_by.value_or(Columns())) {
      const LogicalType type = type_of(*columns[key]);
      duckdb::ExpressionBinder::PushCollation(binder.context, columns[key], type);
    }
    rows = projected(std::move(rows), std::move(columns), binder);
    auto map = make_uniq<LogicalPythonMap>(custom_, binder.GenerateTableIndex());
    map->expressions = all_columns_of(*rows);
    map->AddChild(std::move(rows));
    columns = all_columns_of(*map);
    return projected(std::move(map), std::move(columns), binder);
  }

 private:
  std::shared_ptr<const Relation> input_;
  Custom custom_;
};

}  // namespace

void register_python_map(duckdb::DBConfig& config) { allow_copies_of<LogicalPythonMap>(config); }

DataFrame DataFrame::map_in_python(PythonCode code, ArrowArrayStream like,
                                   const std::optional<Texts>& groups, uint64_t batch_rows) const {
  auto sibling = query_->session()->open_sibling();
  const RestoredConnection at(*sibling.context, query_->snapshot());
  const Result result = copy_rows(sibling, like, {});
  const Texts keys = groups.value_or(Texts());
  const DataFrame with_keys =
      Query::derive({*this}, keys, [keys](const Query::Inputs& inputs, const FrameText& text) {
        auto select = inputs[0]->select_all();
        for (const auto& key : keys) select->select_list.push_back(text.expression(key));
        return select;
      });
  const Texts columns = query_->columns();
  Mapping mapping{Code::from(std::move(code)), {columns.begin(), columns.end()}, batch_rows};
  mapping.code.is_lossless = sibling.context->GetClientProperties().arrow_lossless_conversion;
  Custom custom{std::string(kPythonOperator) + mapping.code.name, encode(mapping), result->types};
  if (groups) {
    custom.partitioned_by = column_range(columns.size(), with_keys.types().size() - columns.size());
    for (const size_t key : *custom.partitioned_by) {
      require_sortable_as_grouped(with_keys.types()[key]);
      custom.sorted_by.push_back({key});
    }
  }
  return with_keys.query_->followed_by(
      std::make_shared<MappedRows>(with_keys.query_->relation(), std::move(custom), result->names));
}

}  // namespace scoter
