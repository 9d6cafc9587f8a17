#include "sources/datasets/own_sink.hpp"

#include "base/random_name.hpp"
#include "base/secrets.hpp"
#include "base/setting.hpp"
#include "execution/lower/lower_custom.hpp"
#include "plugins/locations.hpp"
#include "plugins/sink_writer.hpp"
#include "sources/files/write/commit.hpp"

namespace scoter {
namespace {

struct SinkInfo final : duckdb::CopyFunctionInfo {
  std::string name;
  std::shared_ptr<const SinkType> type;
};

struct BoundSink final : duckdb::TableFunctionData {
  std::map<std::string, Value> options;
};

// DuckDB gives an option without a value as no values, and a list as several.
Value option_as(ClientContext& context, const LogicalType& type,
                const duckdb::vector<Value>& values) {
  if (values.size() > 1 || (!values.empty() && type.id() == LogicalTypeId::LIST &&
                            values[0].type().id() != LogicalTypeId::LIST))
    return Value::LIST(values[0].type(), values).CastAs(context, type);
  return (values.empty() ? Value::BOOLEAN(true) : values[0]).CastAs(context, type);
}

duckdb::unique_ptr<duckdb::FunctionData> bind_sink(ClientContext& context,
                                                   duckdb::CopyFunctionBindInput& input,
                                                   const duckdb::vector<std::string>&,
                                                   const Types&) {
  const auto& sink = input.function_info->Cast<SinkInfo>();
  auto bound = make_uniq<BoundSink>();
  for (const auto& [name, values] : input.info.options) {
    const auto known = sink.type->options.find(duckdb::StringUtil::Lower(name));
    if (known == sink.type->options.end())
      throw duckdb::BinderException("The sink '%s' has no option %s", sink.name, name);
    bound->options[known->first] = option_as(context, known->second, values);
  }
  return bound;
}

template <class State, class... Argument>
State refuse_other_copy(Argument... /*all*/) {
  throw duckdb::NotImplementedException(
      "A plug-in's sink takes a COPY of one query, while DuckDB's optimizer is on");
}

WriteTarget target_of(ClientContext& context, const duckdb::LogicalCopyToFile& copy) {
  using Mode = duckdb::CopyOverwriteMode;
  const std::string& name = copy.function.name;
  if (copy.partition_output || copy.per_thread_output ||
      copy.return_type != duckdb::CopyFunctionReturnType::CHANGED_ROWS) {
    throw duckdb::BinderException(
        "The sink '%s' takes none of PARTITION_BY, PER_THREAD_OUTPUT and RETURN_FILES", name);
  }
  Location location{copy.file_path, copy.bind_data->Cast<BoundSink>().options,
                    enter_location(context, name, copy.file_path)};
  for (const auto& [mode, option] : {std::pair(Mode::COPY_OVERWRITE, "overwrite"),
                                     {Mode::COPY_OVERWRITE_OR_IGNORE, "overwrite_or_ignore"},
                                     {Mode::COPY_APPEND, "append"}}) {
    if (copy.overwrite_mode == mode) location.options[option] = Value::BOOLEAN(true);
  }
  return {std::move(location), copy.names, copy.expected_types, random_name()};
}

}  // namespace

duckdb::CopyFunction sink_function(const std::string& name, std::shared_ptr<const SinkType> type) {
  duckdb::CopyFunction function(name);
  function.copy_to_bind = bind_sink;
  function.copy_to_initialize_global = refuse_other_copy;
  function.copy_to_initialize_local = refuse_other_copy;
  auto info = duckdb::make_shared_ptr<SinkInfo>();
  info->name = name;
  info->type = std::move(type);
  function.function_info = std::move(info);
  return function;
}

void write_to_own_sink(duckdb::Binder& binder, OwnedOperator& op) {
  if (op->type != LogicalOperatorType::LOGICAL_COPY_TO_FILE) return;
  const auto& copy = op->Cast<duckdb::LogicalCopyToFile>();
  if (copy.function.copy_to_bind != bind_sink) return;
  ClientContext& context = binder.context;
  const std::string& name = copy.function.name;
  const auto& type = copy.function.function_info->Cast<SinkInfo>().type;
  const WriteTarget target = target_of(context, copy);
  auto sink = type->open(target);
  if (!sink) throw duckdb::InvalidInputException("The sink '%s' gave null", name);
  auto writer =
      lower_custom(writer_node(name, target), writer_factory(type), binder.GenerateTableIndex());
  writer->AddChild(std::move(op->children[0]));
  const bool spreads =
      target.location.secret.empty() || setting_text(context, kShareSecrets) == "true";
  op = with_commit(context, std::move(writer), std::move(sink), {LogicalTypeId::BIGINT}, spreads);
}

}  // namespace scoter
