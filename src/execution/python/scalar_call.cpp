#include "execution/python/scalar_call.hpp"

#include <duckdb/common/type_visitor.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

#include "base/archive.hpp"
#include "execution/python/calls.hpp"
#include "plan/python_calls.hpp"

namespace scoter {
namespace {

using duckdb::FunctionData;
using duckdb::ScalarFunction;

struct SqlFunction {
  Code code;
  bool is_vectorized = false;
  bool takes_nulls = false;
  bool has_side_effects = false;
};

struct BoundSqlFunction final : FunctionData, duckdb::ScalarFunctionInfo {
  explicit BoundSqlFunction(std::shared_ptr<const SqlFunction> own) : callee(std::move(own)) {}

  duckdb::unique_ptr<FunctionData> Copy() const override {
    return make_uniq<BoundSqlFunction>(callee);
  }
  bool Equals(const FunctionData& other) const override {
    return callee->code.key == other.Cast<BoundSqlFunction>().callee->code.key;
  }

  std::shared_ptr<const SqlFunction> callee;
};

// The names of the user's types mean nothing to another DuckDB.
std::string spelled_out(const LogicalType& type) {
  return duckdb::TypeVisitor::VisitReplace(type,
                                           [](const LogicalType& part) {
                                             if (!part.HasAlias() || part.IsJSONType()) return part;
                                             LogicalType plain = part.DeepCopy();
                                             plain.SetAlias("");
                                             return plain;
                                           })
      .ToString();
}

class FunctionCaller final : public duckdb::FunctionLocalState {
 public:
  FunctionCaller(ClientContext& context, std::shared_ptr<const SqlFunction> callee, Types arguments,
                 const LogicalType& result)
      : context_(context),
        callee_(std::move(callee)),
        arguments_(std::move(arguments)),
        writer_(context, arguments_, names_for(arguments_), callee_->code.is_lossless),
        header_{{"returns", spelled_out(result)},
                {"time_zone", context.GetClientProperties().time_zone}} {}

  void run(DataChunk& all, Vector& result) {
    DataChunk input;
    if (!arguments_.empty()) input.InitializeEmpty(arguments_);
    for (size_t i = 0; i < arguments_.size(); ++i) input.data[i].Reference(all.data[i + 1]);
    input.SetCardinality(all);
    duckdb::SelectionVector rows(all.size());
    const idx_t count = rows_to_pass(input, rows);
    Vector given(result.GetType(), count + 1);
    call(input, rows, count, given);

    duckdb::FlatVector::SetNull(given, count, true);
    duckdb::SelectionVector places(all.size());
    for (idx_t row = 0; row < all.size(); ++row) places[row] = static_cast<duckdb::sel_t>(count);
    for (idx_t i = 0; i < count; ++i) places[rows[i]] = static_cast<duckdb::sel_t>(i);
    duckdb::VectorOperations::Copy(given, result, places, all.size(), 0, 0);
    if (all.size() == 1) result.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
  }

 private:
  // A slow function gets its rows in pieces of this time, which idle cores share.
  static constexpr double kPieceSeconds = 0.1;
  static constexpr idx_t kFirstPiece = 8;

  static duckdb::vector<std::string> names_for(const Types& types) {
    duckdb::vector<std::string> names;
    while (names.size() < types.size()) names.push_back(std::format("c{}", names.size()));
    return names;
  }

  idx_t rows_to_pass(DataChunk& input, duckdb::SelectionVector& rows) const {
    const auto columns = input.ToUnifiedFormat();
    const std::span checked(columns.get(), callee_->takes_nulls ? 0 : input.ColumnCount());
    idx_t count = 0;
    for (idx_t row = 0; row < input.size(); ++row) {
      rows.set_index(count, row);
      count += std::ranges::all_of(checked, [&](const duckdb::UnifiedVectorFormat& column) {
        return column.validity.RowIsValid(column.sel->get_index(row));
      });
    }
    return count;
  }

  void call(DataChunk& input, duckdb::SelectionVector& rows, idx_t count, Vector& given) {
    Calls calls(context_, callee_->code);
    idx_t taken = 0;
    for (idx_t sent = 0; sent < count;) {
      const bool is_probe = !piece_ && !callee_->is_vectorized;
      const idx_t size = std::min(count - sent, is_probe ? kFirstPiece : piece_.value_or(count));
      writer_.append(input, duckdb::SelectionVector(rows.data() + sent), size);
      Calls::Request request{header_, {writer_.finish()}};
      sent += size;
      while (!calls.try_start(request, is_probe || sent == count)) take(calls, given, taken);
      if (is_probe) take(calls, given, taken);
    }
    while (calls.has_results()) take(calls, given, taken);
  }

  // The interpreter has seen to it that there is a value for each row.
  void take(Calls& calls, Vector& given, idx_t& taken) {
    const auto [header, rows] = calls.take();
    const idx_t before = taken;
    for (BatchReader reader(context_, rows); DataChunk* chunk = reader.next();) {
      Vector cast(given.GetType());
      duckdb::VectorOperations::Cast(context_, chunk->data[0], cast, chunk->size());
      duckdb::VectorOperations::Copy(cast, given, chunk->size(), 0, taken);
      taken += chunk->size();
    }
    if (callee_->is_vectorized) return;
    const double fitting =
        kPieceSeconds * static_cast<double>(taken - before) / header.at("seconds").get<double>();
    piece_ = static_cast<idx_t>(std::clamp<double>(fitting, 1, STANDARD_VECTOR_SIZE));
  }

  ClientContext& context_;
  std::shared_ptr<const SqlFunction> callee_;
  Types arguments_;
  BatchWriter writer_;
  nlohmann::json header_;
  std::optional<idx_t> piece_;
};

// Its first argument is the function's name, for EXPLAIN.
ScalarFunction python_call() {
  ScalarFunction call(
      kPythonCall, {LogicalTypeId::VARCHAR}, LogicalTypeId::ANY,
      [](DataChunk& input, duckdb::ExpressionState& state, Vector& result) {
        duckdb::ExecuteFunctionState::GetFunctionState(state)->Cast<FunctionCaller>().run(input,
                                                                                          result);
      });
  call.varargs = LogicalTypeId::ANY;
  call.null_handling = duckdb::FunctionNullHandling::SPECIAL_HANDLING;
  call.errors = duckdb::FunctionErrors::CAN_THROW_RUNTIME_ERROR;
  call.bind = [](ClientContext&, ScalarFunction&,
                 duckdb::vector<OwnedExpression>&) -> duckdb::unique_ptr<FunctionData> {
    throw duckdb::BinderException("SQL can't call %s. Use a Python session's create_function",
                                  kPythonCall);
  };
  call.init_local_state = [](duckdb::ExpressionState& state,
                             const duckdb::BoundFunctionExpression& bound,
                             FunctionData* data) -> duckdb::unique_ptr<duckdb::FunctionLocalState> {
    Types arguments;
    for (const auto& child : bound.children | std::views::drop(1))
      arguments.push_back(type_of(*child));
    return make_uniq<FunctionCaller>(state.GetContext(), data->Cast<BoundSqlFunction>().callee,
                                     std::move(arguments), type_of(bound));
  };
  call.serialize = [](duckdb::Serializer& out, const duckdb::optional_ptr<FunctionData> data,
                      const ScalarFunction&) {
    const std::string bytes = encode(*data->Cast<BoundSqlFunction>().callee);
    out.WriteProperty(100, "callee", Value::BLOB_RAW(bytes));
  };
  call.deserialize = [](duckdb::Deserializer& in,
                        ScalarFunction& function) -> duckdb::unique_ptr<FunctionData> {
    const auto bytes = in.ReadProperty<Value>(100, "callee");
    const auto callee =
        std::make_shared<SqlFunction>(decode<SqlFunction>(duckdb::StringValue::Get(bytes)));
    if (callee->has_side_effects) function.SetVolatile();
    return make_uniq<BoundSqlFunction>(callee);
  };
  return call;
}

duckdb::unique_ptr<FunctionData> bind_to_python_call(ClientContext&, ScalarFunction& function,
                                                     duckdb::vector<OwnedExpression>& arguments) {
  auto callee = dynamic_cast<BoundSqlFunction&>(*function.function_info).callee;
  ScalarFunction call = python_call();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const bool is_declared =
        i < function.arguments.size() && function.arguments[i].id() != LogicalTypeId::ANY;
    if (!is_declared && arguments[i]->HasParameter()) throw duckdb::ParameterNotResolvedException();
    call.arguments.push_back(is_declared ? function.arguments[i] : type_of(*arguments[i]));
  }
  arguments.insert(arguments.begin(), constant(Value(callee->code.name))->Copy());
  call.return_type = function.return_type;
  if (callee->has_side_effects) call.SetVolatile();
  function = std::move(call);
  return make_uniq<BoundSqlFunction>(std::move(callee));
}

}  // namespace

void allow_python(duckdb::DatabaseInstance& database) {
  duckdb::ExtensionLoader(database, "scoter").RegisterFunction(python_call());
}

ScalarFunction as_sql_function(PythonFunction function, ClientContext& context) {
  const auto parsed = [&](const std::string& type) {
    return type == "ANY" ? LogicalTypeId::ANY : duckdb::TransformStringToLogicalType(type, context);
  };
  ScalarFunction own(function.code.name, {}, parsed(function.result), python_call().function,
                     bind_to_python_call);
  for (const auto& type : function.parameters) own.arguments.push_back(parsed(type));
  if (function.takes_more) own.varargs = LogicalTypeId::ANY;
  if (function.takes_nulls) own.null_handling = duckdb::FunctionNullHandling::SPECIAL_HANDLING;
  if (function.has_side_effects) own.SetVolatile();
  SqlFunction callee{Code::from(std::move(function.code)), function.is_vectorized,
                     function.takes_nulls, function.has_side_effects};
  // Another DuckDB makes the objects for a function of rows.
  callee.code.is_lossless =
      !function.is_vectorized || context.GetClientProperties().arrow_lossless_conversion;
  own.function_info =
      duckdb::make_shared_ptr<BoundSqlFunction>(std::make_shared<SqlFunction>(std::move(callee)));
  return own;
}

}  // namespace scoter
