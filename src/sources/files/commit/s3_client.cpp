#include "sources/files/commit/s3_client.hpp"

#include <absl/strings/escaping.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <cmath>
#include <duckdb/main/client_context_file_opener.hpp>
#include <duckdb/main/secret/secret.hpp>

#include "base/setting.hpp"
#include "base/text.hpp"
#include "sources/files/commit/waiting.hpp"

namespace scoter {
namespace {

using duckdb::RequestType;
using duckdb::StringUtil;
using Clock = std::chrono::steady_clock;

// S3's own bounds for a part.
constexpr uint64_t kLeastPartBytes = uint64_t{5} << 20U;
constexpr uint64_t kMostPartBytes = uint64_t{5} << 30U;

// Between retries that only patience allows.
constexpr std::chrono::duration<double, std::milli> kLongestExtraPause{1000};

const char* name_of(RequestType method) {
  constexpr std::array kNames{"GET", "PUT", "HEAD", "DELETE", "POST"};
  return kNames.at(static_cast<size_t>(method));
}

const unsigned char* bytes_of(std::string_view text) {
  return duckdb::const_data_ptr_cast(text.data());
}

std::string sha256(std::string_view text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(bytes_of(text), text.size(), duckdb::data_ptr_cast(digest.data()));
  return absl::BytesToHexString(digest);
}

std::string hmac(std::string_view key, std::string_view text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text), text.size(),
       duckdb::data_ptr_cast(digest.data()), nullptr);
  return digest;
}

// A copy that fails late has already answered 200. The rest of an error may repeat the request.
std::string error_code(const std::string& body) {
  constexpr std::string_view kOpen = "<Code>";
  const size_t open = body.find(kOpen, body.find("<Error>"));
  if (open == std::string::npos) return {};
  const size_t first = open + kOpen.size();
  return body.substr(first, body.find('<', first) - first);
}

bool may_pass(const S3Client::Answer& answer) {
  return answer.status == 0 || answer.status == 408 || answer.status == 429 ||
         answer.code == "RequestTimeout" || answer.code == "ConditionalRequestConflict" ||
         (answer.status >= 500 && answer.status != 501) ||
         (answer.status == 200 && (answer.code == "InternalError" || answer.code == "SlowDown"));
}

// Reads a secret's field, or else the setting that httpfs takes in its place.
class Options {
 public:
  Options(ClientContext& context, const std::string& url)
      : opener_(context),
        info_{url},
        reader_(opener_, info_, types_.data(), types_.size()),
        takes_global_(setting_text(context, "enable_global_s3_configuration") != "false") {}

  std::string operator()(const std::string& field, const std::string& setting) {
    Value value;
    auto found = reader_.TryGetSecretKeyOrSetting(field, setting, value);
    const bool counts =
        found && (takes_global_ || found.GetScope() != duckdb::SettingScope::GLOBAL);
    return counts && !value.IsNull() ? value.ToString() : "";
  }

  bool has(const std::string& field) {
    Value value;
    return static_cast<bool>(reader_.TryGetSecretKey(field, value));
  }

 private:
  std::array<const char*, 3> types_{"s3", "r2", "gcs"};
  duckdb::ClientContextFileOpener opener_;
  duckdb::FileOpenerInfo info_;
  duckdb::KeyValueSecretReader reader_;
  bool takes_global_;
};

}  // namespace

struct S3Client::Shared {
  duckdb::unique_ptr<duckdb::HTTPParams> parameters;  // without retries, which `ask` makes
  uint64_t retries = 0;
  uint64_t part_bytes = 0;
  std::string scheme;
  std::string endpoint;  // empty for AWS
  std::string key;
  std::string secret;
  std::string kms_key;
  Fields headers;
  bool has_path_style = false;
  bool has_expiring_keys = false;

  std::mutex mutex;
  std::string region;
  // By method too: httpfs's client keeps some of one request's options for the next.
  std::multimap<std::pair<RequestType, std::string>, duckdb::unique_ptr<duckdb::HTTPClient>> idle;

  // AWS's Signature Version 4.
  void sign(const Request& request, const std::string& own_region, const std::string& path,
            const std::string& query, Fields& all) const {
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    const auto time = all["x-amz-date"] = std::format("{:%Y%m%dT%H%M%SZ}", now);
    const auto body = all["x-amz-content-sha256"] = sha256(request.body);
    const auto names = join(std::views::keys(all), ";");
    const auto lines =
        join(all, "", [](const auto& field) { return field.first + ":" + field.second + "\n"; });
    const std::array<std::string, 4> scope{time.substr(0, 8), own_region, "s3", "aws4_request"};
    std::string signer = "AWS4" + secret;
    for (const auto& part : scope) signer = hmac(signer, part);
    const auto canonical = std::format("{}\n{}\n{}\n{}\n{}\n{}", name_of(request.method), path,
                                       query, lines, names, body);
    const auto text =
        std::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, join(scope, "/"), sha256(canonical));
    all["authorization"] =
        std::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", key,
                    join(scope, "/"), names, absl::BytesToHexString(hmac(signer, text)));
  }

  Answer send(const Request& request) {
    std::unique_lock lock(mutex);
    const std::string own_region = region;
    lock.unlock();
    auto [bucket, object] = split_bucket(request.url);
    bucket.erase(0, bucket.rfind('/') + 1);
    std::string host = endpoint.empty() ? std::format("s3.{}.amazonaws.com", own_region) : endpoint;
    std::string path = host.substr(std::min(host.find('/'), host.size()));
    host.resize(host.size() - path.size());
    if (has_path_style) {
      path += "/" + bucket;
    } else {
      host.insert(0, bucket + ".");
    }
    path = StringUtil::URLEncode(path + "/" + object, /*encode_slash=*/false);
    const auto query = join(request.query, "&", [](const auto& field) {
      return field.first + "=" + StringUtil::URLEncode(field.second);
    });

    Fields all = request.headers;
    all.insert(headers.begin(), headers.end());
    all["host"] = host;
    const bool makes_object = request.query.contains("uploads") ||
                              (request.method == RequestType::PUT_REQUEST && query.empty());
    if (makes_object && !kms_key.empty()) {
      all["x-amz-server-side-encryption"] = "aws:kms";
      all["x-amz-server-side-encryption-aws-kms-key-id"] = kms_key;
    }
    if (!key.empty()) sign(request, own_region, path, query, all);
    duckdb::HTTPHeaders sent;
    for (const auto& [name, value] : all) sent.Insert(name, value);
    return send(request, scheme + host + path + (query.empty() ? "" : "?" + query), sent);
  }

  Answer send(const Request& request, const std::string& url, const duckdb::HTTPHeaders& sent) {
    const auto* body = bytes_of(request.body);
    if (request.method == RequestType::GET_REQUEST) {
      duckdb::GetRequestInfo get(url, sent, *parameters, nullptr, nullptr);
      return perform(get);
    }
    if (request.method == RequestType::PUT_REQUEST) {
      const std::string type = "application/octet-stream";
      duckdb::PutRequestInfo put(url, sent, *parameters, body, request.body.size(), type);
      return perform(put);
    }
    if (request.method == RequestType::POST_REQUEST) {
      duckdb::PostRequestInfo post(url, sent, *parameters, body, request.body.size());
      return perform(post, &post.buffer_out);
    }
    duckdb::DeleteRequestInfo removal(url, sent, *parameters);
    return perform(removal);
  }

  Answer perform(duckdb::BaseRequest& request, const std::string* body = nullptr) {
    request.try_request = true;
    const std::pair kind{request.type, request.proto_host_port};
    std::unique_lock lock(mutex);
    auto spare = idle.extract(kind);
    lock.unlock();
    auto client = spare ? std::move(spare.mapped()) : nullptr;
    const auto response = parameters->http_util.Request(request, client);
    if (response->HasRequestError()) return {.code = response->GetRequestError()};
    lock.lock();
    idle.emplace(kind, std::move(client));
    if (!body || body->empty()) body = &response->body;
    return {static_cast<int>(response->status), error_code(*body), *body, response->headers};
  }

  // AWS names the bucket's region when a request went to another.
  bool follows(const Answer& answer) {
    const auto named = answer.header("x-amz-bucket-region");
    const std::scoped_lock lock(mutex);
    if ((answer.status != 301 && answer.status != 400) || named.empty()) return false;
    region = named;
    return true;
  }
};

bool S3Client::serves(ClientContext& context, const std::string& url) {
  constexpr std::array kSchemes{"s3://", "s3a://", "s3n://", "r2://"};
  return std::ranges::any_of(kSchemes, [&](const char* name) { return url.starts_with(name); }) &&
         context.db->ExtensionIsLoaded("httpfs") &&
         (url.find('?') == std::string::npos ||
          setting_text(context, "s3_url_compatibility_mode") == "true");
}

S3Client::S3Client(ClientContext& context, const std::string& url, Manner manner)
    : shared_(std::make_shared<Shared>()), manner_(manner) {
  Shared& own = *shared_;
  own.parameters = duckdb::HTTPUtil::Get(*context.db).InitializeParameters(context, url);
  own.retries = std::exchange(own.parameters->retries, 0);
  own.part_bytes = std::clamp<uint64_t>(
      duckdb::DBConfig::ParseMemoryLimit(setting_text(context, "s3_uploader_max_filesize")) /
          std::max(1ULL, std::stoull(setting_text(context, "s3_uploader_max_parts_per_file"))),
      kLeastPartBytes, kMostPartBytes);
  Options option(context, url);
  own.key = option("key_id", "s3_access_key_id");
  own.secret = option("secret", "s3_secret_access_key");
  own.kms_key = option("kms_key_id", "s3_kms_key_id");
  own.has_expiring_keys = option.has("refresh_info");
  own.region = option("region", "s3_region");
  if (own.region.empty()) own.region = "us-east-1";
  if (const auto token = option("session_token", "s3_session_token"); !token.empty())
    own.headers["x-amz-security-token"] = token;
  if (option("requester_pays", "s3_requester_pays") == "true")
    own.headers["x-amz-request-payer"] = "requester";
  own.endpoint = option("endpoint", "s3_endpoint");
  if (own.endpoint.starts_with("s3.") && own.endpoint.ends_with(".amazonaws.com"))
    own.endpoint.clear();
  own.scheme = option("use_ssl", "s3_use_ssl") == "false" ? "http://" : "https://";
  own.has_path_style = option("url_style", "s3_url_style") == "path";
}

S3Client S3Client::in_manner(Manner manner) const {
  S3Client copy = *this;
  copy.manner_ = manner;
  return copy;
}

S3Client::Answer S3Client::ask(const Request& request) const {
  const auto& parameters = *shared_->parameters;
  const auto deadline = Clock::now() + manner_.patience;
  for (uint64_t attempt = 0;; ++attempt) {
    if (manner_.interruptible_by) obey_interrupt(*manner_.interruptible_by);
    Answer answer = shared_->send(request);
    if (shared_->follows(answer)) answer = shared_->send(request);
    if (!may_pass(answer) && (answer.status != 403 || !manner_.retries_refusals)) return answer;
    std::chrono::duration<double, std::milli> pause(
        static_cast<double>(parameters.retry_wait_ms) *
        std::pow(parameters.retry_backoff, static_cast<double>(attempt) - 1));
    if (attempt >= shared_->retries) {
      if (Clock::now() >= deadline) fail(request, answer);
      pause = std::clamp(pause, kLongestExtraPause / 10, kLongestExtraPause);
    }
    const auto next = Clock::now() + (pause * duckdb::RandomEngine().NextRandom(0.5, 1));
    if (manner_.interruptible_by) {
      poll_until(*manner_.interruptible_by, std::chrono::milliseconds(20),
                 [&] { return Clock::now() >= next; });
    } else {
      std::this_thread::sleep_until(next);
    }
  }
}

S3Client::Answer S3Client::require(const Request& request) const {
  Answer answer = ask(request);
  if (!answer.is_good()) fail(request, answer);
  return answer;
}

void S3Client::fail(const Request& request, const Answer& answer) {
  const auto status = answer.status == 0 ? "" : std::format("HTTP {} ", answer.status);
  throw duckdb::IOException("The store didn't take a %s of \"%s\": %s%s", name_of(request.method),
                            request.url, status, answer.code);
}

uint64_t S3Client::part_bytes() const { return shared_->part_bytes; }
bool S3Client::has_expiring_keys() const { return shared_->has_expiring_keys; }

std::pair<std::string, std::string> split_bucket(const std::string& url) {
  const size_t slash = url.find('/', url.find("://") + 3);
  if (slash == std::string::npos) return {url, ""};
  return {url.substr(0, slash), url.substr(slash + 1)};
}

}  // namespace scoter
