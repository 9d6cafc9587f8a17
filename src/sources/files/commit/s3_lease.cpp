#include "sources/files/commit/s3_lease.hpp"

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iomanip>

#include "base/clock.hpp"

namespace scoter {
namespace {

using duckdb::RequestType;
using Clock = std::chrono::steady_clock;

// A head on another machine counts as dead after this long, by the store's own clock.
constexpr std::chrono::seconds kLease{20};
constexpr std::chrono::seconds kRenewal{4};
// The low bits of a beat count renewals, and the others are drawn by each holder.
constexpr unsigned kRenewalBits = 24;

// Equal where process ids mean the same.
std::string this_machine() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code error;
  const auto processes = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  return boot.empty() || error ? "" : boot + " " + processes.string();
}

bool has_ended_here(const Record& record) {
  return !record.machine.empty() && record.machine == this_machine() && record.process > 0 &&
         kill(static_cast<pid_t>(record.process), 0) != 0 && errno == ESRCH;
}

std::optional<std::chrono::sys_seconds> http_time(const std::string& text) {
  std::tm fields{};
  std::istringstream in(text);
  in.imbue(std::locale::classic());
  if (!(in >> std::get_time(&fields, "%a, %d %b %Y %H:%M:%S"))) return std::nullopt;
  return std::chrono::sys_seconds(std::chrono::seconds(timegm(&fields)));
}

bool has_run_out(const S3Client::Answer& answer) {
  const auto own_now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const auto stored = http_time(answer.header("Last-Modified"));
  return stored && http_time(answer.header("Date")).value_or(own_now) - *stored > kLease;
}

}  // namespace

std::optional<S3Lease::Found> S3Lease::look(const S3Client& client, const std::string& folder) {
  const auto answer = client.ask({RequestType::GET_REQUEST, record_in(folder)});
  if (answer.status != 200) return std::nullopt;
  Found found{Record::decode(answer.body, record_in(folder)), answer.header("ETag")};
  found.is_abandoned = has_run_out(answer) || has_ended_here(found.record);
  return found;
}

S3Lease::S3Lease(S3Client client, std::string folder, Record record, std::string tag)
    : renewer_(std::move(client)),
      folder_(std::move(folder)),
      record_(std::move(record)),
      tag_(std::move(tag)) {}

std::unique_ptr<S3Lease> S3Lease::try_take(const S3Client& client, std::string folder,
                                           Record record, std::string tag) {
  record.machine = this_machine();
  record.process = getpid();
  record.beat = duckdb::RandomEngine().NextRandomInteger() * (uint64_t{1} << kRenewalBits);
  auto lease = std::make_unique<S3Lease>(client.in_manner({}), std::move(folder), std::move(record),
                                         std::move(tag));
  if (!lease->put(client)) return nullptr;
  lease->renewing_ = std::jthread(std::bind_front(&S3Lease::renew_until, lease.get()));
  return lease;
}

bool S3Lease::put(const S3Client& client) {
  while (true) {
    const auto start = Clock::now();
    ++record_.beat;
    S3Client::Request request{
        RequestType::PUT_REQUEST, record_in(folder_), {}, {}, record_.encode()};
    request.headers = {{tag_.empty() ? "if-none-match" : "if-match", tag_.empty() ? "*" : tag_}};
    auto answer = client.ask(request);
    if (answer.status == 501) {  // it knows no conditions
      request.headers.clear();
      answer = client.ask(request);
    }
    if (answer.is_good()) {
      tag_ = answer.header("ETag");
      renewed_ = start;
      return true;
    }
    if (answer.status != 412 && answer.code != "NoSuchKey") S3Client::fail(request, answer);
    // A request whose answer was lost may have stored it.
    const auto found = look(client, folder_);
    if (!found || found->tag == tag_ ||
        found->record.beat >> kRenewalBits != record_.beat >> kRenewalBits)
      return false;
    tag_ = found->tag;
  }
}

void S3Lease::keep(const S3Client& client) {
  renewer_ = client.in_manner({});  // its keys may be newer
  if (put(client)) return;
  throw duckdb::IOException(
      "The write to \"%s\" couldn't reach the store for %d seconds, and another head has taken the "
      "folder over",
      folder_, kLease.count());
}

void S3Lease::store(const S3Client& client, Record record) {
  const std::scoped_lock lock(mutex_);
  record.machine = record_.machine;
  record.process = record_.process;
  record.beat = record_.beat;
  record_ = std::move(record);
  keep(client);
}

void S3Lease::require_held(const S3Client& client) {
  const std::scoped_lock lock(mutex_);
  if (Clock::now() - renewed_ > kLease / 2) keep(client);
}

void S3Lease::release(const S3Client& client) {
  renewing_ = {};
  require_held(client);
  client.require({RequestType::DELETE_REQUEST, record_in(folder_)});
}

void S3Lease::renew_until(const std::stop_token& stop) {
  while (next_beat(stop, kRenewal)) {
    try {
      const std::scoped_lock lock(mutex_);
      if (!put(renewer_)) return;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next beat tries again
    }
  }
}

}  // namespace scoter
