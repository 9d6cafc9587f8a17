#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

constexpr const char* kAllowsRetry = "scoter_allows_retry";

/// An I/O error after which a task gets another attempt.
inline duckdb::Exception retry_error(const std::string& message) {
  return {{{kAllowsRetry, "true"}}, duckdb::ExceptionType::IO, message};
}

}  // namespace scoter
