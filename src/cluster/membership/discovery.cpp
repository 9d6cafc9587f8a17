#include "cluster/membership/discovery.hpp"

#include <charconv>

#include "base/warning.hpp"
#include "cluster/membership/local_pool.hpp"
#include "cluster/membership/lookout.hpp"
#include "cluster/transport/remote_worker.hpp"
#include "cluster/worker/engine.hpp"
#include "execution/python/interpreters.hpp"
#include "service/connections.hpp"
#include "service/tokens.hpp"

namespace scoter {
namespace {

using Kind = WorkerSpec::Kind;

// Above the cores of a large machine, and low enough that a typing error can't exhaust one.
constexpr size_t kMostLocalWorkers = 256;
// The head keeps a socket for each worker, and each worker two for each other.
constexpr size_t kMostListedWorkers = 4096;

// A worker that is back answers well within this. One that is still frozen mustn't hold up each
// query.
constexpr std::chrono::milliseconds kSecondChance{250};
// One that takes longer to look for a file is likely to be frozen, and the others speak for it.
constexpr std::chrono::seconds kLookTime{1};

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
  std::set<Address> seen;
  for (const auto& part : duckdb::StringUtil::Split(value, ',')) {
    if (trimmed(part).empty()) continue;
    auto address = parse_address(trimmed(part));
    if (!seen.insert(address).second) refuse(address.text() + " is listed twice");
    spec.addresses.push_back(std::move(address));
    if (spec.addresses.size() > kMostListedWorkers) {
      refuse(std::format("the list is longer than the limit of {}", kMostListedWorkers));
    }
  }
  if (spec.addresses.empty()) refuse(std::format("'{}' names no worker", value));
  return spec;
}

void Discovery::use_token(std::string token) {
  check_token(token);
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

std::vector<Member> Discovery::find(const WorkerSpec& spec, const Registry& registry,
                                    ClientContext& head) {
  std::vector<Member> members;
  if (spec.kind == Kind::in_process) {
    // One engine answers to all names. With one thread, each task stays on the thread that began
    // it.
    const auto engine =
        std::make_shared<Engine>(WorkerOptions{.listening = {.log_level = "off"},
                                               .threads = spec.threads,
                                               .python = Interpreters::of_this_process().program()},
                                 registry, nullptr);
    for (size_t i = 0; i < spec.count; ++i)
      members.push_back({std::format("in-process {}", i), engine});
    return members;
  }
  const Channel channel = channel_for(spec);
  RemoteWorkers& remote = RemoteWorkers::of_this_process();
  if (spec.kind == Kind::local) {
    for (const auto& name :
         LocalPool::of_this_process().addresses(spec.count, interruption_of(head))) {
      members.push_back({name, remote.get(name, channel)});
    }
    return members;
  }
  const auto addresses = spec.kind == Kind::dns
                             ? look_up(spec.addresses[0])->await(interruption_of(head))
                             : spec.addresses;
  for (const auto& address : addresses)
    members.push_back({address.text(), remote.get(address.text(), channel)});
  return members;
}

std::vector<std::shared_ptr<const Greeting>> Discovery::keep_those_that_answer(
    std::vector<Member>& members, ClientContext& head) {
  const auto deadline = std::chrono::steady_clock::now() + kSecondChance;
  std::unique_lock lock(mutex_);
  std::set<std::string> silent = silent_;
  lock.unlock();
  for (const Member& member : members) member.worker->greet();
  const bool are_all_doubted =
      std::ranges::all_of(members, [&](const Member& own) { return silent.contains(own.name); });
  std::vector<Member> answering;
  std::vector<std::shared_ptr<const Greeting>> greetings;
  std::exception_ptr failure;
  for (Member& member : members) {
    const auto answer = member.worker->greet();
    if (!are_all_doubted && silent.contains(member.name) &&
        answer.wait_until(deadline) != std::future_status::ready)
      continue;
    try {
      greetings.push_back(await(answer, interruption_of(head)));
      member.threads = greetings.back()->threads;
      silent.erase(member.name);
      answering.push_back(std::move(member));
    } catch (const duckdb::IOException& error) {
      log_warning(head, duckdb::ErrorData(error).RawMessage());
      const bool is_silent = dynamic_cast<const Unreachable*>(&error) != nullptr;
      if (!failure || !is_silent) failure = std::current_exception();
      if (is_silent) silent.insert(member.name);
    }
  }
  lock.lock();
  silent_ = std::move(silent);
  if (answering.empty()) std::rethrow_exception(failure);
  members = std::move(answering);
  return greetings;
}

std::optional<std::string> worker_without(const LocalFile& file, const Cluster& cluster) {
  const auto deadline = std::chrono::steady_clock::now() + kLookTime;
  std::vector<std::future<bool>> answers;
  for (const Member& member : cluster.members) {
    const auto answer = std::make_shared<std::promise<bool>>();
    answers.push_back(answer->get_future());
    member.worker->look_for(file, [answer](bool sees) { answer->set_value(sees); });
  }
  for (size_t i = 0; i < answers.size(); ++i) {
    if (answers[i].wait_until(deadline) == std::future_status::ready && !answers[i].get())
      return cluster.members[i].name;
  }
  return std::nullopt;
}

Cluster Discovery::connect(const WorkerSpec& spec, const Registry& registry, ClientContext& head) {
  Cluster cluster{.members = find(spec, registry, head), .channel = channel_for(spec)};
  auto greetings = keep_those_that_answer(cluster.members, head);
  {
    const std::scoped_lock lock(mutex_);
    if (greetings != greeted_) {
      auto shared = std::make_shared<Capabilities>(greetings[0]->capabilities);
      for (const auto& other : greetings | std::views::drop(1))
        shared->intersect(other->capabilities);
      greeted_ = std::move(greetings);
      capabilities_ = std::move(shared);
    }
    cluster.capabilities = capabilities_;
  }
  const bool is_own = spec.kind == Kind::local || spec.kind == Kind::in_process;
  cluster.has_token = is_own || !cluster.channel.token.empty();
  cluster.is_local = is_own || std::ranges::all_of(cluster.members, is_local, &Member::name);
  if (spec.kind == Kind::local) {
    cluster.share = share_of(head, spec.count);
    for (auto& member : cluster.members) member.threads = cluster.share->threads;
  }
  cluster.libraries = registry.libraries();
  if (!is_own) cluster.look_again = look_out(spec, cluster);
  return cluster;
}

}  // namespace scoter
