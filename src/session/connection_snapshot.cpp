#include "session/connection_snapshot.hpp"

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

ConnectionSnapshot ConnectionSnapshot::of(ClientContext& context) {
  const auto& session = ConnectionState::of(context).session();
  ConnectionSnapshot snapshot{ConnectionSettings::of(context),
                              duckdb::MetaTransaction::Get(context).start_timestamp, session,
                              session->additions()};
  const auto freeze = [&](const std::string& name) {
    Value value;
    if (context.TryGetCurrentSetting(name, value))
      snapshot.settings.config.user_settings.SetUserSetting(setting_index(context, name).GetIndex(),
                                                            std::move(value));
  };
  // Those that are only global, such as enable_external_access, must go on applying at once.
  for (const auto& option : duckdb::DBConfig::GetOptions()) {
    if (option.setting_idx.IsValid() && option.scope != duckdb::SettingScopeTarget::GLOBAL_ONLY)
      freeze(option.name);
  }
  for (const auto& [name, option] : context.db->config.GetExtensionSettings()) freeze(name);
  return snapshot;
}

RestoredConnection::RestoredConnection(ClientContext& context, ConnectionSnapshot snapshot)
    : context_(context), transaction_(context), other_(std::move(snapshot)) {
  swap();
}

// NOLINTNEXTLINE(bugprone-exception-escape): it puts back what was there, so only memory can fail
RestoredConnection::~RestoredConnection() { swap(); }

void RestoredConnection::swap() {
  std::exchange(other_.settings, ConnectionSettings::of(context_)).apply_to(context_);
  if (context_.transaction.HasActiveTransaction()) {
    std::swap(duckdb::MetaTransaction::Get(context_).start_timestamp, other_.start_time);
  }
  std::swap(ConnectionState::of(context_).origin, other_.origin);
  ConnectionState::of(context_).planned = nullptr;
  ConnectionState::of(context_).persists = nullptr;
  ConnectionState::of(context_).keeps_partitions = false;
  ConnectionState::of(context_).serve(other_.session, std::exchange(other_.additions, nullptr));
}

}  // namespace scoter
