#include "cluster/protocol/task_error.hpp"

#include "base/retry_error.hpp"

namespace scoter {

using duckdb::ExceptionType;

namespace {

bool mentions(const duckdb::ErrorData& error, std::string_view text) {
  return error.RawMessage().find(text) != std::string::npos;
}

}  // namespace

bool is_spill_space_full(const duckdb::ErrorData& error) {
  if (error.Type() == ExceptionType::OUT_OF_MEMORY)
    return mentions(error, "max_temp_directory_size");
  return error.Type() == ExceptionType::IO && mentions(error, "Could not write") &&
         mentions(error, "scoter-spill-");
}

Fault fault_of(const duckdb::ErrorData& error) {
  if (error.Type() == ExceptionType::OUT_OF_MEMORY || is_spill_space_full(error))
    return Fault::memory;
  if (error.ExtraInfo().contains(kAllowsRetry)) return Fault::transient;
  if (const auto status = error.ExtraInfo().find("status_code");
      status != error.ExtraInfo().end()) {
    const std::string& code = status->second;
    // httpfs gives 0 where no answer came.
    return code == "0" || code == "408" || code == "429" || code.starts_with('5')
               ? Fault::transient
               : Fault::permanent;
  }
  // As in "Failure when receiving data from the peer error for HTTP GET to '…'".
  return error.Type() == ExceptionType::IO && mentions(error, " error for HTTP ")
             ? Fault::transient
             : Fault::permanent;
}

std::string pack_error(const duckdb::ErrorData& error, const std::string& worker) {
  auto type = error.Type();
  auto message = error.RawMessage();
  auto details = error.ExtraInfo();
  details.erase("response_body");  // it may be binary, or repeat a request's credentials
  if (is_spill_space_full(error))
    message =
        "The spill space is full. Give --spill-in a larger disk, or raise --spill-limit "
        "(for local workers, max_temp_directory_size): " +
        message.substr(0, message.find('\n'));
  // Thrown again on the head, these would invalidate the user's database too.
  if (type == ExceptionType::INTERNAL || type == ExceptionType::FATAL) {
    type = ExceptionType::IO;
    message = "DuckDB failed internally: " + message.substr(0, message.find("\n\nStack Trace"));
    details.clear();
  }
  if (type == ExceptionType::IO || type == ExceptionType::OUT_OF_MEMORY ||
      type == ExceptionType::PERMISSION || type == ExceptionType::INVALID) {
    message += std::format(" (on worker {})", worker);
  }
  return duckdb::StringUtil::ExceptionToJSONMap(type, message, details);
}

std::string packed(const std::exception& error) {
  const duckdb::ErrorData data(error);
  return duckdb::StringUtil::ExceptionToJSONMap(data.Type(), data.RawMessage(), data.ExtraInfo());
}

Failure Failure::of(const std::exception& error) {
  return {packed(error), dynamic_cast<const Unreachable*>(&error) != nullptr};
}

void Failure::raise() const {
  if (is_unreachable) throw Unreachable(duckdb::ErrorData(error).RawMessage());
  if (is_refusal) throw duckdb::IOException(duckdb::ErrorData(error).RawMessage());
  throw_packed(error);
}

void throw_packed(const std::string& error) { duckdb::ErrorData(error).Throw(); }

}  // namespace scoter
