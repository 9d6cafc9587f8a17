#include "server/rights.hpp"

#include <duckdb/planner/planner_extension.hpp>

#include "server/barred_catalogs.hpp"
#include "sources/databases/catalog/catalog.hpp"

namespace scoter {
namespace {

constexpr const char* kActing = "scoter_user";

struct Acting final : duckdb::ClientContextState {
  std::shared_ptr<const User> user;
  std::shared_ptr<const FileAccess> files;
};

void check_operators(ClientContext& context, LogicalOperator& op, const Acting& acting) {
  using enum LogicalOperatorType;
  const User& user = *acting.user;
  const bool is_reader = user.rights.role == Rights::Role::read;

  if (op.type == LOGICAL_VACUUM && is_reader) deny(user, "run VACUUM or ANALYZE");
  if (acting.files) acting.files->require_writes_of(context, op);
  for (const auto& child : op.children) check_operators(context, *child, acting);
}

void check_statement(duckdb::PlannerExtensionInput& input, duckdb::BoundStatement& bound) {
  ClientContext& context = input.context;
  const auto acting = context.registered_state->Get<Acting>(kActing);
  if (!acting || !bound.plan) return;
  const User& user = *acting->user;
  for (const auto& name :
       std::views::keys(input.binder.GetStatementProperties().modified_databases)) {
    if (name == TEMP_CATALOG) continue;
    if (name == SYSTEM_CATALOG) deny(user, "change the server's databases or secrets");
    if (user.rights.role == Rights::Role::read)
      deny(user, std::format("change \"{}\", as its role is read", name));
    if (source_of(duckdb::Catalog::GetCatalog(context, name))) require_source(user, name, "change");
  }
  check_operators(context, *bound.plan, *acting);
  if (user.rights.catalogs) filter_listings(context, bound.plan, *user.rights.catalogs);
}

}  // namespace

void deny(const User& user, const std::string& what) {
  throw duckdb::PermissionException("The user \"%s\" may not %s", user.name, what);
}

void require_source(const User& user, const std::string& source, const char* action) {
  if (user.rights.writable_sources.contains(duckdb::StringUtil::Lower(source))) return;
  deny(user, std::format("{} the source \"{}\". That takes {}", action, source,
                         user.name == User::kShared ? "the server's --allow-write-source"
                                                    : "an entry in its writable_sources"));
}

std::shared_ptr<const User> user_of(ClientContext& context) {
  const auto acting = context.registered_state->Get<Acting>(kActing);
  return acting ? acting->user : nullptr;
}

void enforce_rights(duckdb::DatabaseInstance& database) {
  duckdb::PlannerExtension extension;
  extension.post_bind_function = check_statement;
  duckdb::PlannerExtension::Register(database.config, std::move(extension));
}

void act_for(ClientContext& context, std::shared_ptr<const User> user,
             std::shared_ptr<const FileAccess> files) {
  const auto acting = context.registered_state->GetOrCreate<Acting>(kActing);
  acting->user = std::move(user);
  acting->files = std::move(files);
}

}  // namespace scoter
