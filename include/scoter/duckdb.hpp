// DuckDB's planner and executor, under the short names that Scoter uses for them.
#pragma once

#include <algorithm>
#include <atomic>
#include <format>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <variant>
#include <vector>

#include <duckdb.hpp>
#include <duckdb/common/serializer/binary_deserializer.hpp>
#include <duckdb/common/serializer/binary_serializer.hpp>
#include <duckdb/common/serializer/memory_stream.hpp>
#include <duckdb/execution/physical_plan_generator.hpp>
#include <duckdb/function/function_binder.hpp>
#include <duckdb/main/client_context_state.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/list.hpp>
#include <duckdb/planner/operator/logical_extension_operator.hpp>
#include <duckdb/storage/buffer_manager.hpp>

namespace scoter {

using duckdb::BoundAggregateExpression;
using duckdb::ClientContext;
using duckdb::ColumnBinding;
using duckdb::DataChunk;
using duckdb::Expression;
using duckdb::ExpressionType;
using duckdb::idx_t;
using duckdb::JoinType;
using duckdb::LogicalOperator;
using duckdb::LogicalOperatorType;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::make_uniq;
using duckdb::Value;
using duckdb::Vector;

using Types = duckdb::vector<LogicalType>;
using Bindings = duckdb::vector<ColumnBinding>;
using OwnedExpression = duckdb::unique_ptr<Expression>;
using OwnedOperator = duckdb::unique_ptr<LogicalOperator>;

/// Builds a visitor for std::visit from lambdas.
template <class... Case>
struct Cases : Case... {
  using Case::operator()...;
};

}  // namespace scoter
