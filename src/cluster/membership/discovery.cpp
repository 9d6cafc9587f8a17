#include "cluster/membership/discovery.hpp"

#include <charconv>

#include "base/warning.hpp"
#include "cluster/membership/local_pool.hpp"
#include "cluster/worker/engine.hpp"
#include "service/connections.hpp"
#include "service/tokens.hpp"

namespace scoter {
namespace {

using Kind = WorkerSpec::Kind;

// Above the cores of a large machine, and low enough that a typing error can't exhaust one.
constexpr size_t kMostLocalWorkers = 256;
// The head keeps a thread and a stream for each worker that runs a task.
constexpr size_t kMostListedWorkers = 4096;

// A worker that is back answers well within this. One that is still frozen mustn't hold up each
// query.
constexpr std::chrono::milliseconds kSecondChance{250};

constexpr std::string_view kInProcess = "in-process:";

[[noreturn]] void refuse(const std::string& reason) {
  throw duckdb::InvalidInputException(
      "scoter_workers: %s. Use '' for none, a count such as '4', 'host:port,host:port', "
      "'dns:name:port' or 'in-process:4'",
      reason);
}

std::string trimmed(std::string text) {
  duckdb::StringUtil::Trim(text);
  return text;
}

std::optional<size_t> parse_count(const std::string& text) {
  if (text.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
  size_t count = 0;
  const auto error = std::from_chars(text.data(), text.data() + text.size(), count).ec;
  if (error == std::errc::result_out_of_range || count > kMostLocalWorkers) {
    refuse(std::format("{} is more than the limit of {} local workers", text, kMostLocalWorkers));
  }
  return count;
}

Address parse_address(const std::string& text) {
  const auto address = Address::parse(text);
  if (!address || address->port == 0) refuse(std::format("'{}' isn't an address", text));
  return *address;
}

ResourceShare share_of(ClientContext& head, size_t workers) {
  const idx_t spill = head.db->config.options.maximum_swap_space;
  return {
      (head.db->NumberOfThreads() + workers - 1) / workers,
      duckdb::BufferManager::GetBufferManager(head).GetMaxMemory() / workers,
      spill == duckdb::DConstants::INVALID_INDEX ? std::nullopt : std::optional(spill / workers)};
}

}  // namespace

WorkerSpec WorkerSpec::parse(const std::string& text) {
  const std::string value = trimmed(text);
  if (const auto count = parse_count(value))
    return {*count == 0 ? Kind::none : Kind::local, *count};
  if (value.starts_with(kInProcess)) {
    const size_t count = parse_count(value.substr(kInProcess.size())).value_or(0);
    if (count == 0) refuse(std::format("'{}' needs a count above 0", value));
    return {Kind::in_process, count};
  }
  if (value.starts_with("dns:") && std::ranges::count(value, ':') > 1) {
    return {Kind::dns, 0, {parse_address(value.substr(std::string_view("dns:").size()))}};
  }
  WorkerSpec spec{Kind::list};
  for (const auto& part : duckdb::StringUtil::Split(value, ',')) {
    if (trimmed(part).empty()) continue;
    auto address = parse_address(trimmed(part));
    if (std::ranges::count(spec.addresses, address) > 0)
      refuse(address.text() + " is listed twice");
    spec.addresses.push_back(std::move(address));
    if (spec.addresses.size() > kMostListedWorkers) {
      refuse(std::format("the list is longer than the limit of {}", kMostListedWorkers));
    }
  }
  if (spec.addresses.empty()) refuse(std::format("'{}' names no worker", value));
  return spec;
}

void Discovery::use_token(std::string token) {
  bearer(token);  // refuses what a header can't hold
  const std::scoped_lock lock(mutex_);
  token_ = std::move(token);
}

Channel Discovery::channel_for(const WorkerSpec& spec) {
  Channel channel{.heartbeat_milliseconds = spec.heartbeat_milliseconds};
  if (spec.kind == Kind::local) channel.token = LocalPool::of_this_process().token();
  if (spec.kind != Kind::list && spec.kind != Kind::dns) return channel;
  const std::scoped_lock lock(mutex_);
  channel.token = token_ && !token_->empty() ? *token_ : kClusterToken.get();
  channel.tls_roots = configured_tls_roots();
  if (spec.kind == Kind::dns) channel.tls_name = spec.addresses[0].host;
  return channel;
}

std::vector<Member> Discovery::find(const WorkerSpec& spec, const OperatorRegistry& operators,
                                    ClientContext& head) {
  std::vector<Member> members;
  if (spec.kind == Kind::in_process) {
    // One engine answers to all names. With one thread, each task stays on the thread that began
    // it.
    const auto engine = std::make_shared<Engine>(
        WorkerOptions{.listening = {.log_level = "off"}, .threads = spec.threads}, operators,
        nullptr);
    for (size_t i = 0; i < spec.count; ++i)
      members.push_back({std::format("in-process {}", i), engine});
    return members;
  }
  const Channel channel = channel_for(spec);
  if (spec.kind == Kind::local) {
    for (const auto& name :
         LocalPool::of_this_process().addresses(spec.count, interruption_of(head))) {
      members.push_back({name, remote_.get(name, channel)});
    }
    return members;
  }
  auto addresses = spec.addresses;
  if (spec.kind == Kind::dns) {
    // A machine with addresses of both families would count twice.
    addresses = BackgroundCall([name = addresses[0]] {
                  return name.resolve();
                }).await(interruption_of(head));
    const auto is_v6 = [](const Address& address) { return address.text().starts_with('['); };
    if (!std::ranges::all_of(addresses, is_v6)) std::erase_if(addresses, is_v6);
  }
  for (const auto& address : addresses) {
    members.push_back({address.text(), remote_.get(address.text(), channel)});
  }
  return members;
}

std::vector<std::shared_ptr<const Greeting>> Discovery::keep_those_that_answer(
    std::vector<Member>& members, ClientContext& head) {
  const auto now = std::chrono::steady_clock::now();
  std::vector<Answer> answers;
  std::set<std::string> doubted;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, worker, threads] : members) {
      const auto call = [&](bool may_block) {
        return std::make_shared<Answer::element_type>([own = worker] { return own->greet(); },
                                                      may_block);
      };
      const auto silent = silent_.find(name);
      if (silent == silent_.end()) {
        answers.push_back(call(std::ranges::count(greeted_, worker) == 0));
        continue;
      }
      doubted.insert(name);
      if (silent->second->ends_by(now)) silent->second = call(true);
      answers.push_back(silent->second);
    }
  }
  std::vector<Member> answering;
  std::vector<std::shared_ptr<const Greeting>> greetings;
  std::exception_ptr silence;
  for (size_t i = 0; i < members.size(); ++i) {
    const std::string name = members[i].name;
    if (doubted.size() < members.size() && doubted.contains(name) &&
        !answers[i]->ends_by(now + kSecondChance))
      continue;
    try {
      greetings.push_back(answers[i]->await(interruption_of(head)));
      members[i].threads = greetings.back()->threads;
      answering.push_back(std::move(members[i]));
      const std::scoped_lock lock(mutex_);
      silent_.erase(name);
    } catch (const Unreachable& error) {
      log_warning(head, duckdb::ErrorData(error).RawMessage());
      silence = std::current_exception();
      const std::scoped_lock lock(mutex_);
      silent_.emplace(name, answers[i]);
    }
  }
  if (answering.empty()) std::rethrow_exception(silence);
  members = std::move(answering);
  return greetings;
}

Cluster Discovery::connect(const WorkerSpec& spec, const OperatorRegistry& operators,
                           ClientContext& head) {
  Cluster cluster{.members = find(spec, operators, head), .channel = channel_for(spec)};
  const auto greetings = keep_those_that_answer(cluster.members, head);
  std::vector<std::shared_ptr<Worker>> workers;
  workers.reserve(cluster.members.size());
  for (const auto& member : cluster.members) workers.push_back(member.worker);
  {
    const std::scoped_lock lock(mutex_);
    if (workers != greeted_) {
      auto shared = std::make_shared<Capabilities>(greetings[0]->capabilities);
      for (const auto& other : greetings | std::views::drop(1))
        shared->intersect(other->capabilities);
      greeted_ = std::move(workers);
      capabilities_ = std::move(shared);
    }
    cluster.capabilities = capabilities_;
  }
  const bool is_own = spec.kind == Kind::local || spec.kind == Kind::in_process;
  cluster.has_token = is_own || !cluster.channel.token.empty();
  cluster.is_local = is_own || std::ranges::all_of(cluster.members, is_local, &Member::name);
  if (spec.kind == Kind::local) {
    cluster.share = share_of(head, spec.count);
    cluster.operator_libraries = operators.libraries();
    for (auto& member : cluster.members) member.threads = cluster.share->threads;
  }
  return cluster;
}

}  // namespace scoter
