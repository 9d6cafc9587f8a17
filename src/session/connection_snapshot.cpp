#include "session/connection_snapshot.hpp"

#include <duckdb/main/client_data.hpp>
#include <duckdb/transaction/meta_transaction.hpp>

#include "base/setting.hpp"
#include "session/connection_state.hpp"

namespace scoter {

// Not through BEGIN and ROLLBACK, which would count as statements for scoter_tasks().
ReadingTransaction::ReadingTransaction(ClientContext& context)
    : transaction_(context.transaction), is_own_(transaction_.IsAutoCommit()) {
  transaction_.SetAutoCommit(false);
}

ReadingTransaction::~ReadingTransaction() {
  try {
    if (is_own_) transaction_.Rollback(nullptr);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it has ended all the same
  }
}

void ReadingTransaction::commit() {
  if (!is_own_) return;
  transaction_.Commit();
  transaction_.SetAutoCommit(false);
}

Moment Moment::of(ClientContext& context) {
  const auto& session = ConnectionState::of(context).session();
  Moment moment{context.config, duckdb::ClientData::Get(context).catalog_search_path->GetSetPaths(),
                duckdb::MetaTransaction::Get(context).start_timestamp, session,
                session->additions()};
  const auto freeze = [&](const std::string& name) {
    Value value;
    if (context.TryGetCurrentSetting(name, value))
      moment.config.user_settings.SetUserSetting(setting_index(context, name).GetIndex(),
                                                 std::move(value));
  };
  // Those that are only global, such as enable_external_access, must go on applying at once.
  for (const auto& option : duckdb::DBConfig::GetOptions()) {
    if (option.setting_idx.IsValid() && option.scope != duckdb::SettingScopeTarget::GLOBAL_ONLY)
      freeze(option.name);
  }
  for (const auto& [name, option] : context.db->config.GetExtensionSettings()) freeze(name);
  return moment;
}

AtMoment::AtMoment(ClientContext& context, Moment moment)
    : context_(context), transaction_(context), other_(std::move(moment)) {
  swap();
}

// NOLINTNEXTLINE(bugprone-exception-escape): it puts back what was there, so only memory can fail
AtMoment::~AtMoment() { swap(); }

void AtMoment::swap() {
  std::swap(context_.config, other_.config);
  auto& path = duckdb::ClientData::Get(context_).catalog_search_path;
  auto entries = path->GetSetPaths();
  path = make_uniq<duckdb::CatalogSearchPath>(
      context_, std::exchange(other_.search_path, std::move(entries)));
  if (context_.transaction.HasActiveTransaction()) {
    std::swap(duckdb::MetaTransaction::Get(context_).start_timestamp, other_.start_time);
  }
  ConnectionState::of(context_).planned = nullptr;
  ConnectionState::of(context_).serve(other_.session, std::exchange(other_.additions, nullptr));
}

}  // namespace scoter
