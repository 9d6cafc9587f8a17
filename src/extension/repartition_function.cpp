#include "extension/repartition_function.hpp"

#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>

#include "base/operator_copies.hpp"
#include "planner/lift/repartition.hpp"
#include "session/repartition_arguments.hpp"

namespace scoter {
namespace {

struct Bound final : duckdb::TableFunctionData {
  // A plan holds its workers, and is made anew for each run.
  bool SupportStatementCache() const override { return false; }

  Repartition wanted;
  size_t columns = 0;
};

std::optional<size_t> count_of(const duckdb::TableFunctionBindInput& input) {
  duckdb::vector<Value> counts(input.inputs.begin() + 1, input.inputs.end());
  if (const auto named = input.named_parameters.find("count");
      named != input.named_parameters.end())
    counts.push_back(named->second);
  if (counts.size() > 1)
    throw duckdb::BinderException(
        "scoter_repartition takes one count. Name the keys with `keys := ['a', 'b']`");
  if (counts.empty() || counts[0].IsNull()) return std::nullopt;
  Value count = counts[0];
  if (!count.type().IsIntegral() || !count.DefaultTryCastAs(LogicalTypeId::BIGINT))
    refuse_partition_count(counts[0].ToSQLString());
  return checked_partition_count(count.GetValue<int64_t>());
}

Columns keys_of(const duckdb::TableFunctionBindInput& input) {
  const auto named = input.named_parameters.find("keys");
  if (named == input.named_parameters.end() || named->second.IsNull()) return {};
  const bool is_list = named->second.type().id() == LogicalTypeId::LIST;
  Columns keys;
  for (const Value& name : is_list ? duckdb::ListValue::GetChildren(named->second)
                                   : duckdb::vector<Value>{named->second}) {
    const size_t key = position_of(input.input_table_names, name.ToString(), "repartition by");
    if (!contains(keys, key)) keys.push_back(key);
  }
  return keys;
}

duckdb::unique_ptr<duckdb::FunctionData> bind(ClientContext&, duckdb::TableFunctionBindInput& input,
                                              Types& types, duckdb::vector<std::string>& names) {
  types = input.input_table_types;
  names = input.input_table_names;
  duckdb::QueryResult::DeduplicateColumns(names);
  auto bound = make_uniq<Bound>();
  bound->wanted = {keys_of(input), count_of(input)};
  bound->columns = types.size();
  return bound;
}

// For where it stays a function: inside a correlated subquery, or with the optimizer off.
duckdb::OperatorResultType pass_on(duckdb::ExecutionContext&, duckdb::TableFunctionInput& call,
                                   DataChunk& input, DataChunk& output) {
  for (size_t i = 0; i < call.bind_data->Cast<Bound>().columns; ++i)
    output.data[i].Reference(input.data[i]);
  output.SetCardinality(input);
  return duckdb::OperatorResultType::NEED_MORE_INPUT;
}

// DuckDB would compute every column for a table function, but drops unused ones below an operator.
// Without a projection on each side, its join order could move past one that it doesn't know.
OwnedOperator as_operator(duckdb::LogicalGet& get, duckdb::Binder& binder) {
  const auto column = [&](const ColumnBinding& binding, size_t index) {
    return make_uniq<duckdb::BoundColumnRefExpression>(get.names[index], get.returned_types[index],
                                                       binding);
  };
  const Repartition& wanted = get.bind_data->Cast<Bound>().wanted;
  const Bindings inputs = get.children[0]->GetColumnBindings();
  const idx_t inner = binder.GenerateTableIndex();
  auto below = make_uniq<duckdb::LogicalProjection>(inner, duckdb::vector<OwnedExpression>{});
  auto above =
      make_uniq<duckdb::LogicalProjection>(get.table_index, duckdb::vector<OwnedExpression>{});
  for (size_t i = 0; i < get.returned_types.size(); ++i) {
    below->expressions.push_back(column(inputs[i], i));
    above->expressions.push_back(column({inner, i}, i));
  }
  auto repartition = make_uniq<LogicalRepartition>(wanted.count);
  for (const size_t key : wanted.keys)
    repartition->expressions.push_back(column({inner, key}, key));
  below->AddChild(std::move(get.children[0]));
  if (wanted.count || !wanted.keys.empty()) {
    repartition->AddChild(std::move(below));
    above->AddChild(std::move(repartition));
  } else {
    above->AddChild(std::move(below));
  }
  above->ResolveOperatorTypes();
  return above;
}

void replace_calls(duckdb::OptimizerExtensionInput& input, OwnedOperator& op) {
  for (auto& child : op->children) replace_calls(input, child);
  if (op->type != LogicalOperatorType::LOGICAL_GET) return;
  auto& get = op->Cast<duckdb::LogicalGet>();
  if (get.function.in_out_function != pass_on || !get.projected_input.empty() ||
      get.ordinality_idx.IsValid())
    return;
  op = as_operator(get, input.optimizer.binder);
}

}  // namespace

void register_repartition(duckdb::ExtensionLoader& loader) {
  duckdb::TableFunction function(LogicalRepartition::kName, {LogicalTypeId::TABLE}, nullptr, bind);
  function.varargs = LogicalTypeId::ANY;
  function.named_parameters = {{"count", LogicalTypeId::ANY}, {"keys", LogicalTypeId::ANY}};
  function.in_out_function = pass_on;
  loader.RegisterFunction(std::move(function));

  auto& config = loader.GetDatabaseInstance().config;
  duckdb::OptimizerExtension extension;
  extension.pre_optimize_function = replace_calls;
  duckdb::OptimizerExtension::Register(config, std::move(extension));
  allow_copies_of<LogicalRepartition>(config);
}

}  // namespace scoter
