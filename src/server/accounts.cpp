#include "server/accounts.hpp"

#include <duckdb/main/database_manager.hpp>
#include <duckdb/storage/external_file_cache.hpp>

#include "base/digest.hpp"
#include "server/barred_catalogs.hpp"
#include "server/rights.hpp"
#include "server/users_file.hpp"
#include "service/tokens.hpp"
#include "sources/databases/catalog/catalog.hpp"

namespace scoter {

using duckdb::StringUtil;

Accounts::Accounts(ClientContext& context, ServerOptions options,
                   std::shared_ptr<const FileAccess> files)
    : database_(*context.db), options_(std::move(options)), files_(std::move(files)) {
  for (const auto& database : duckdb::DatabaseManager::Get(context).GetDatabases()) {
    if (database->IsSystem()) continue;
    const std::string name = StringUtil::Lower(database->GetName());
    barred_[name] = stand_in_for(context, *database);
    if (source_of(database->GetCatalog())) sources_.insert(name);
  }
  reload();
}

// The time of a search among digests tells nothing of a token.
std::shared_ptr<const User> Accounts::find(std::string_view token) const {
  const std::string digest = digest_of(token);
  const std::scoped_lock lock(mutex_);
  const auto found = by_digest_.find(digest);
  return found == by_digest_.end() ? nullptr : found->second;
}

bool Accounts::has(const User& user) const {
  const auto now = find(user.token);
  return now && now->is_like(user);
}

Users Accounts::all() const {
  const std::scoped_lock lock(mutex_);
  const auto users = std::views::values(by_digest_);
  return {users.begin(), users.end()};
}

void Accounts::check(const User& user) const try {
  const Rights& rights = user.rights;
  if (user.token == kClusterToken.find())
    throw duckdb::InvalidInputException(
        "the token is the cluster's, with which one could call the workers");
  for (const auto& name : rights.catalogs.value_or(Rights::Names())) {
    if (!barred_.contains(name))
      throw duckdb::InvalidInputException("no database \"%s\" is attached", name);
  }
  for (const auto& name : rights.writable_sources) {
    if (!sources_.contains(name) || !rights.may_use(name))
      throw duckdb::InvalidInputException("\"%s\" is no source among its catalogs", name);
  }
  if (files_) files_->narrowed(user);
} catch (const duckdb::Exception& error) {
  throw duckdb::InvalidInputException("The user \"%s\": %s", user.name,
                                      duckdb::ErrorData(error).RawMessage());
}

void Accounts::reload() {
  Users users = options_.users_file.empty() ? Users() : read_users(options_.users_file);
  User shared{User::kShared, options_.listening.token};
  for (const auto& name : options_.writable_sources)
    shared.rights.writable_sources.insert(StringUtil::Lower(name));
  users.push_back(std::make_shared<User>(std::move(shared)));
  std::map<std::string, std::shared_ptr<const User>> by_digest;
  for (const auto& user : users) {
    check(*user);
    const auto [entry, is_new] = by_digest.emplace(digest_of(user->token), user);
    if (is_new) continue;
    throw duckdb::InvalidInputException(R"(The users "%s" and "%s" have the same token)",
                                        entry->second->name, user->name);
  }
  // DuckDB gives a lake's cached bytes without opening the file, which is when rights are checked.
  if (std::ranges::any_of(users, [](const auto& user) { return user->rights.folders.has_value(); }))
    duckdb::ExternalFileCache::Get(database_).SetEnabled(false);
  const std::scoped_lock lock(mutex_);
  by_digest_ = std::move(by_digest);
}

void Accounts::restrict(ClientContext& context, const std::shared_ptr<const User>& user) const {
  if (!files_) return;
  const Rights& rights = user->rights;
  const auto files = rights.folders || rights.writable_folders ? files_->narrowed(*user) : nullptr;
  if (files) enforce(files, context);
  act_for(context, user, files);
  std::vector<duckdb::shared_ptr<duckdb::AttachedDatabase>> stand_ins;
  for (const auto& [name, stand_in] : barred_) {
    if (!rights.may_use(name)) stand_ins.push_back(stand_in);
  }
  if (!stand_ins.empty()) bar_catalogs(context, std::move(stand_ins), rights);
}

}  // namespace scoter
