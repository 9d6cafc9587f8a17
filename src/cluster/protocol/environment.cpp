#include "cluster/protocol/environment.hpp"

#include <duckdb/transaction/meta_transaction.hpp>

#include "base/connection.hpp"
#include "base/setting.hpp"

namespace scoter {
namespace {

// The settings that change a result, or the choice of a physical operator.
constexpr std::array kSettings = std::to_array<const char*>({
    "Calendar",
    "TimeZone",
    "asof_loop_join_threshold",
    "default_collation",
    "default_null_order",
    "default_order",
    "disable_timestamptz_casts",
    "dynamic_or_filter_threshold",
    "enable_geoparquet_conversion",
    "ieee_floating_point_ops",
    "integer_division",
    "merge_join_threshold",
    "nested_loop_join_threshold",
    "old_implicit_casting",
    "ordered_aggregate_threshold",
    "partitioned_write_flush_threshold",
    "partitioned_write_max_open_files",
    "perfect_ht_threshold",
    "prefer_range_joins",
    "preserve_insertion_order",
    "scalar_subquery_error_on_multiple_rows",
});

}  // namespace

Environment capture_environment(ClientContext& context) {
  Environment environment{.start_micros =
                              duckdb::MetaTransaction::Get(context).start_timestamp.value};
  for (const char* name : kSettings) {
    Value value;
    if (context.TryGetCurrentSetting(name, value)) environment.settings.push_back({name, value});
  }
  return environment;
}

void enter_environment(duckdb::Connection& connection, const Environment& environment) {
  for (const auto& [name, value] : environment.settings) {
    if (std::ranges::count(kSettings, name) == 0)
      throw duckdb::InvalidInputException("refused a task that sets %s", name);
    // Even looking up a default costs a task more than this.
    const auto option = duckdb::DBConfig::GetOptionByName(name);
    if (option && option->setting_idx.IsValid()) {
      set_for_connection(*connection.context, name, value);
      continue;
    }
    Value own;
    if (connection.context->TryGetCurrentSetting(name, own) && own.ToString() == value.ToString()) {
      continue;
    }
    using duckdb::KeywordHelper;
    run_statement(connection,
                  std::format("SET SESSION {} = {}", KeywordHelper::WriteQuoted(name, '"'),
                              KeywordHelper::WriteQuoted(value.ToString())));
  }
  connection.context->transaction.SetAutoCommit(false);
  duckdb::MetaTransaction::Get(*connection.context).start_timestamp =
      duckdb::timestamp_t(environment.start_micros);
}

}  // namespace scoter
