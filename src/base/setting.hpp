// Any of DuckDB's settings, without a statement.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Empty if it is NULL, or belongs to an extension that isn't loaded.
inline std::string setting_text(ClientContext& context, const std::string& name) {
  Value value;
  return context.TryGetCurrentSetting(name, value) && !value.IsNull() ? value.ToString() : "";
}

/// Where a connection keeps its own value. Invalid if there is no such setting.
inline duckdb::optional_idx setting_index(ClientContext& context, const std::string& name) {
  duckdb::optional_ptr<const duckdb::ConfigurationOption> option;
  return context.db->config.TryGetSettingIndex(name, option);
}

/// Does nothing if there is no such setting.
inline void set_for_connection(ClientContext& context, const std::string& name, Value value) {
  if (const auto index = setting_index(context, name); index.IsValid())
    context.config.user_settings.SetUserSetting(index.GetIndex(), std::move(value));
}

}  // namespace scoter
