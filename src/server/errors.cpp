#include "server/errors.hpp"

#include <arrow/flight/types.h>

#include "base/passwords.hpp"
#include "base/text.hpp"

namespace scoter {
namespace {

// The message travels in a header, escaped, and clients drop the call if those pass 8 KB.
constexpr size_t kMostMessageBytes = 2000;

std::string message_of(const duckdb::ErrorData& error) {
  // A secret's proxy that DuckDB can't parse is quoted whole.
  std::string message = without_passwords(cut_to(error.Message(), 2 * kMostMessageBytes));
  if (message.find("file system operations are disabled") != std::string::npos)
    message.insert(message.find(": ") + 2, "No --allow of this server covers the file. ");
  return cut_to(std::move(message), kMostMessageBytes);
}

}  // namespace

arrow::Status status_of(const std::exception& exception) {
  using Code = arrow::flight::FlightStatusCode;
  using Type = duckdb::ExceptionType;
  const duckdb::ErrorData error(exception);
  const std::string message = message_of(error);
  if (dynamic_cast<const Busy*>(&exception)) return MakeFlightError(Code::Unavailable, message);
  switch (error.Type()) {
    case Type::INTERRUPT:
      return MakeFlightError(Code::Cancelled, message);
    case Type::PERMISSION:
      return MakeFlightError(Code::Unauthorized, message);
    case Type::NOT_IMPLEMENTED:
      return arrow::Status::NotImplemented(message);
    case Type::IO:
    case Type::HTTP:
    case Type::OUT_OF_MEMORY:
    case Type::INTERNAL:
    case Type::FATAL:
      return MakeFlightError(Code::Internal, message);
    default:
      return arrow::Status::Invalid(message);
  }
}

}  // namespace scoter
