#include "session/settings.hpp"

#include <charconv>
#include <duckdb/main/settings.hpp>
#include <duckdb/transaction/meta_transaction.hpp>

#include "base/setting.hpp"
#include "base/timeout.hpp"
#include "cluster/membership/discovery.hpp"
#include "cluster/membership/local_pool.hpp"
#include "planner/stages/task_counts.hpp"
#include "session/connection_state.hpp"

namespace scoter {
namespace {

using duckdb::InvalidInputException;
using duckdb::SetScope;
using duckdb::StringUtil;

struct Number {
  const char* name;
  const char* description;
  int64_t initial;
  int64_t least;
  int64_t most;
};

constexpr Number kMinTaskBytes{
    "scoter_min_task_bytes",
    "The least input worth a task of its own; 0 distributes everything that can be",
    kUsualMinTaskBytes, 0, INT64_MAX};
constexpr Number kStageTasks{"scoter_stage_tasks", "Tasks per stage; 0 lets the planner choose", 0,
                             0, Tasks::kMost};
// Every task holds a hash table of the whole side, so this must be small beside a worker's memory.
constexpr Number kBroadcastBytes{
    "scoter_broadcast_bytes",
    "The largest join side to broadcast by choice; 0 shuffles wherever a shuffle is correct",
    int64_t{256} << 20U, 0, INT64_MAX};
constexpr Number kReduceFanIn{"scoter_reduce_fan_in",
                              "The most tasks whose aggregate states or top-N rows one task merges",
                              64, 2, INT64_MAX};

constexpr int64_t kSecondsPerDay = 86'400;
constexpr Number kHeartbeat{"scoter_heartbeat_seconds",
                            "The time within which a worker that doesn't answer counts as lost", 10,
                            1, kSecondsPerDay};
constexpr Number kTimeout{kTimeoutSetting,
                          "The time after which a distributed query is cancelled; 0 for never", 0,
                          0, 365 * kSecondsPerDay};

constexpr const char* kAnalyzePage = "scoter_analyze_page";
constexpr const char* kDisabledRules = "scoter_disabled_rules";

constexpr const char* kDisabledFeatures = "scoter_disabled_features";
constexpr const char* kCompression = "scoter_compression";

constexpr std::array kFeatures = std::to_array<std::pair<std::string_view, bool Features::*>>(
    {{"key_filters", &Features::key_filters},
     {"replan_joins", &Features::replan_joins},
     {"resize_stages", &Features::resize_stages},
     {"split_skew", &Features::split_skew},
     {"bypass_aggregate", &Features::bypass_aggregate},
     {"compact_pages", &Features::compact_pages},
     {"prefetch", &Features::prefetch},
     {"cache_footers", &Features::cache_footers},
     {"finer_tasks", &Features::finer_tasks},
     {"second_attempts", &Features::second_attempts},
     {"keep_hash_tables", &Features::keep_hash_tables},
     {"relay_broadcasts", &Features::relay_broadcasts},
     {"whole_groups", &Features::whole_groups},
     {"decode_pages", &Features::decode_pages},
     {"broadcast_keys", &Features::broadcast_keys},
     {"swap_builds", &Features::swap_builds}});

std::string text_of(const Value& value) { return value.IsNull() ? "" : value.ToString(); }

std::optional<int64_t> parse_number(const std::string& text, bool is_size) {
  int64_t number = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error != std::errc()) return std::nullopt;
  if (end == last) return number;
  if (!is_size || number < 0) return std::nullopt;
  try {
    return static_cast<int64_t>(duckdb::DBConfig::ParseMemoryLimit(text));
  } catch (const duckdb::Exception&) {
    return std::nullopt;
  }
}

int64_t checked(const Number& setting, const Value& value) {
  const bool is_size = std::string_view(setting.name).ends_with("_bytes");
  const auto number = parse_number(text_of(value), is_size);
  if (number && *number >= setting.least && *number <= setting.most) return *number;
  auto wanted = std::format("a whole number from {} to {}", setting.least, setting.most);
  if (setting.most == INT64_MAX)
    wanted = std::format("a whole number of {} or more", setting.least);
  if (is_size) wanted = "a number of bytes, or a size such as '64MB'";
  throw InvalidInputException("%s must be %s, not '%s'", setting.name, wanted, value.ToString());
}

// Declared as text, because the error of DuckDB's own cast wouldn't name the setting.
template <const Number& Setting>
void register_number(duckdb::DBConfig& config) {
  config.AddExtensionOption(Setting.name, Setting.description, LogicalTypeId::VARCHAR,
                            Value::BIGINT(Setting.initial),
                            [](ClientContext&, SetScope, Value& value) {
                              value = Value::BIGINT(checked(Setting, value));
                            });
}

// A value that was given when the database was opened hasn't been checked yet.
uint64_t read_number(ClientContext& context, const Number& setting) {
  return static_cast<uint64_t>(checked(setting, setting_text(context, setting.name)));
}

std::set<std::string> parse_names(const Value& value) {
  std::set<std::string> names;
  for (auto name : StringUtil::Split(StringUtil::Lower(text_of(value)), ',')) {
    StringUtil::Trim(name);
    if (!name.empty()) names.insert(name);
  }
  return names;
}

void on_set_disabled_rules(ClientContext& context, SetScope, Value& value) {
  const auto rules = ConnectionState::of(context).session()->rules().list();
  for (const auto& name : parse_names(value)) {
    const auto rule = std::ranges::find(rules, name, &NamedRule::name);
    if (rule == rules.end()) {
      throw InvalidInputException("%s: there is no rule '%s'. FROM scoter_rules() lists them",
                                  kDisabledRules, name);
    }
    if (!rule->optional) {
      throw InvalidInputException("%s: right answers need the rule '%s'", kDisabledRules, name);
    }
  }
}

Features parse_features(const Value& disabled) {
  Features features;
  auto names = parse_names(disabled);
  std::string known;
  for (const auto& [name, is_on] : kFeatures) {
    features.*is_on = names.erase(std::string(name)) == 0;
    known += std::format("{}{}", known.empty() ? "" : ", ", name);
  }
  if (!names.empty())
    throw InvalidInputException("%s: there is no feature '%s', but only %s", kDisabledFeatures,
                                *names.begin(), known);
  return features;
}

Compression parse_compression(const Value& value) {
  const std::string text = StringUtil::Lower(text_of(value));
  if (text == "auto") return Compression::where_it_pays;
  if (text == "on") return Compression::always;
  if (text == "off") return Compression::never;
  throw InvalidInputException("%s must be 'auto', 'on' or 'off', not '%s'", kCompression, text);
}

// Workers would read files and open connections on behalf of a database that may do neither.
WorkerSpec permitted(ClientContext& context, WorkerSpec spec) {
  if (spec.kind != WorkerSpec::Kind::none &&
      !duckdb::Settings::Get<duckdb::EnableExternalAccessSetting>(context)) {
    throw duckdb::PermissionException("%s can't be set while enable_external_access is off",
                                      kWorkers);
  }
  return spec;
}

void on_set_workers(ClientContext& context, SetScope, Value& value) {
  const auto spec = permitted(context, WorkerSpec::parse(text_of(value)));
  if (spec.kind != WorkerSpec::Kind::local) return;
  within_timeout(context, [&] {
    LocalPool::of_this_process().addresses(spec.count, interruption_of(context));
  });
}

}  // namespace

void register_settings(duckdb::DBConfig& config) {
  config.AddExtensionOption(kWorkers,
                            "'' for none, a count of local workers, 'host:port,host:port', "
                            "'dns:name:port' or 'in-process:N'",
                            LogicalTypeId::VARCHAR, Value(""), on_set_workers);
  register_number<kMinTaskBytes>(config);
  register_number<kStageTasks>(config);
  register_number<kBroadcastBytes>(config);
  register_number<kReduceFanIn>(config);
  register_number<kHeartbeat>(config);
  register_number<kTimeout>(config);
  config.AddExtensionOption(kAnalyzePage,
                            "A file to which EXPLAIN ANALYZE also writes an HTML page",
                            LogicalTypeId::VARCHAR, Value(""));
  config.AddExtensionOption(kDisabledRules, "Planner rules to switch off, separated by commas",
                            LogicalTypeId::VARCHAR, Value(""), on_set_disabled_rules);
  config.AddExtensionOption(kDisabledFeatures,
                            "Ways of saving work to switch off, separated by commas",
                            LogicalTypeId::VARCHAR, Value(""),
                            [](ClientContext&, SetScope, Value& value) { parse_features(value); });
  config.AddExtensionOption(
      kCompression,
      "Compresses pages between workers: 'on', 'off', or 'auto' where the link is slower than the "
      "codec",
      LogicalTypeId::VARCHAR, Value("auto"),
      [](ClientContext&, SetScope, Value& value) { parse_compression(value); });
  config.AddExtensionOption(
      kShareSecrets, "Lends workers the secrets for S3, HTTP and plug-ins that a query needs",
      LogicalTypeId::BOOLEAN, Value::BOOLEAN(true));
  config.AddExtensionOption(kExplainRules,
                            "Makes EXPLAIN show the plan after each rule that changed it",
                            LogicalTypeId::BOOLEAN, Value::BOOLEAN(false));
}

WorkerSpec configured_workers(ClientContext& context, bool needs_partitions) {
  const bool is_open = duckdb::Settings::Get<duckdb::EnableExternalAccessSetting>(context);
  if (!is_open && !ConnectionState::of(context).session()->is_served()) return {};
  auto spec = WorkerSpec::parse(setting_text(context, kWorkers));
  spec.heartbeat_milliseconds = 1000 * static_cast<int64_t>(read_number(context, kHeartbeat));
  if (spec.kind != WorkerSpec::Kind::none || !needs_partitions || !is_open) return spec;
  return {
      .kind = WorkerSpec::Kind::in_process, .count = 1, .threads = context.db->NumberOfThreads()};
}

Snapshot take_snapshot(ClientContext& context) {
  return {.min_task_bytes = read_number(context, kMinTaskBytes),
          .stage_tasks = read_number(context, kStageTasks),
          .broadcast_bytes = read_number(context, kBroadcastBytes),
          .reduce_fan_in = read_number(context, kReduceFanIn),
          .disabled_rules = parse_names(setting_text(context, kDisabledRules)),
          .start_time = duckdb::MetaTransaction::Get(context).start_timestamp,
          .context = &context,
          .keeps_partitions = ConnectionState::of(context).keeps_partitions};
}

Features features_of(ClientContext& context) {
  Features features = parse_features(setting_text(context, kDisabledFeatures));
  features.compression = parse_compression(setting_text(context, kCompression));
  return features;
}

std::string analyze_page(ClientContext& context) { return setting_text(context, kAnalyzePage); }

bool explains_rules(ClientContext& context) {
  return setting_text(context, kExplainRules) == "true";
}

}  // namespace scoter
