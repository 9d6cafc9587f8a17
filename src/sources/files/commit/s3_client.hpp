// Arrow's S3 library would bring settings of its own, so these requests are signed here.
#pragma once

#include <duckdb/common/http_util.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {

/// Sends the S3 requests that httpfs has no function for, through httpfs's own HTTP client and with
/// its settings and secrets. Any number of threads may use one, and copies share their connections.
class S3Client {
 public:
  using Fields = std::map<std::string, std::string>;

  struct Request {
    duckdb::RequestType method;
    std::string url;  // as DuckDB names the object
    Fields query;
    Fields headers;  // in lower case
    std::string body;
  };

  struct Answer {
    int status = 0;    // 0 if none came
    std::string code;  // S3's name for its error, or else the connection's
    std::string body;
    duckdb::HTTPHeaders headers;

    bool is_good() const { return status / 100 == 2 && code.empty(); }
    std::string header(const std::string& name) const {
      return headers.HasHeader(name) ? headers.GetHeaderValue(name) : "";
    }
  };

  /// When a request is given up.
  struct Manner {
    const ClientContext* interruptible_by = nullptr;
    std::chrono::seconds patience{};  // retries go on so long, also past http_retries
    bool retries_refusals = false;
  };

  /// Whether `url` is one of S3, which httpfs is there to read, and holds no options.
  static bool serves(ClientContext& context, const std::string& url);

  /// Takes the endpoint and the keys that httpfs would use for `url` now.
  S3Client(ClientContext& context, const std::string& url, Manner manner);
  S3Client in_manner(Manner manner) const;

  /// Throws only if the store keeps failing. A refusal is an answer.
  Answer ask(const Request& request) const;
  /// Throws for a refusal too.
  Answer require(const Request& request) const;
  [[noreturn]] static void fail(const Request& request, const Answer& answer);

  /// The size of an upload's parts, as httpfs picks it.
  uint64_t part_bytes() const;
  /// Whether the secret is one that httpfs renews when a request fails.
  bool has_expiring_keys() const;

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  Manner manner_;
};

/// `s3://bucket`, and the rest without its first slash.
std::pair<std::string, std::string> split_bucket(const std::string& url);

}  // namespace scoter
