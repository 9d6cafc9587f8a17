#include "cluster/worker/worker_database.hpp"

#include "cluster/protocol/storage_access.hpp"
#include "cluster/worker/spill_files.hpp"
#include "execution/python/scalar_call.hpp"
#include "service/database.hpp"
#include "service/recursion.hpp"

namespace scoter {
namespace {

// Lowering adds operators to a plan that the head has already found shallow enough.
constexpr uint64_t kMostPlanDepth = 100'000;

uint64_t size_of(const std::string& text, const char* what) {
  try {
    return duckdb::DBConfig::ParseMemoryLimit(text);
  } catch (const duckdb::Exception&) {
    throw duckdb::InvalidInputException("The %s must be a size such as 4GB, not \"%s\"", what,
                                        text);
  }
}

}  // namespace

uint64_t memory_limit_of(const WorkerOptions& options) {
  if (!options.memory_limit.empty()) return size_of(options.memory_limit, "memory limit");
  return duckdb::DBConfig::GetSystemAvailableMemory(*duckdb::FileSystem::CreateLocal()) / 5 * 4;
}

uint64_t memory_for_duckdb(uint64_t limit) { return limit - (limit / 8); }

std::shared_ptr<duckdb::DuckDB> open_worker_database(const WorkerOptions& options,
                                                     std::shared_ptr<SpillFolder> spill_folder,
                                                     Capabilities* capabilities) {
  duckdb::DBConfig config;
  config.options.temporary_directory = spill_folder->path();
  config.options.maximum_memory = memory_for_duckdb(memory_limit_of(options));
  if (options.threads > 0) config.SetOptionByName("threads", Value::UBIGINT(options.threads));
  config.SetOptionByName("autoinstall_known_extensions", Value::BOOLEAN(false));
  config.SetOptionByName("autoload_known_extensions", Value::BOOLEAN(false));
  config.SetOptionByName("max_expression_depth", Value::UBIGINT(kMostPlanDepth));
  auto database = std::make_shared<duckdb::DuckDB>(
      open_with_httpfs("", config, options.allow_unsigned_extensions));
  spill_into(*database->instance, std::move(spill_folder));
  accept_storage_access(*database->instance);
  const auto unlimited = limit_wildcards(*database->instance);
  if (!options.python.empty()) allow_python(*database->instance);
  duckdb::Connection connection(*database);
  if (!options.spill_limit.empty())
    run_statement(connection, std::format("SET max_temp_directory_size = '{}B'",
                                          size_of(options.spill_limit, "spill limit")));
  for (const auto& extension : options.extensions)
    run_statement(connection, "LOAD " + Value(extension).ToSQLString());
  if (!options.allowed_folders.empty()) confine(connection, options.allowed_folders);
  if (!capabilities) return database;
  connection.BeginTransaction();
  *capabilities = Capabilities::of(*connection.context);
  capabilities->runs_python = !options.python.empty();
  // A head has those, unless it is a server.
  for (const auto& function : unlimited) capabilities->signatures.insert(signature(function));
  return database;
}

}  // namespace scoter
