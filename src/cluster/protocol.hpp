// Every call to a worker is one Flight DoExchange stream of plain messages.
//
//   call     the caller sends                       the worker answers
//   greet    opening                                its instance, a Greeting
//   status   opening                                a WorkerStatus
//   fetch    opening, with a query and a Location   each page
//   lease    opening, with LeaseTerms               nothing
//            run, with a TaskOrder                  its instance, a TaskReport
//            store, with a key; then its pages      their count, once it has them
//
// An opening is the wire version and the Call. An instance is a name that changes with each start.
#pragma once

#include <arrow/flight/types.h>

#include <chrono>

#include "exchange/page.hpp"

namespace scoter {

enum class Call : uint8_t { greet, status, fetch, lease };
enum class Request : uint8_t { run, store };

/// A peer that leaves a ping unanswered for this long counts as dead. Pings are as far apart.
constexpr std::chrono::milliseconds kPatience{5000};

/// gRPC's settings for that, alike on both ends.
std::vector<std::pair<std::string, int>> keepalive_options();

/// The value of the `authorization` header. Throws if a header can't hold the token.
std::string bearer(const std::string& token);

/// Sends bytes of any length above zero.
arrow::Status send(arrow::flight::MetadataRecordBatchWriter& writer, const Bytes& message);
arrow::Status send(arrow::flight::MetadataRecordBatchWriter& writer, std::string message);

/// The next message, or nothing at the end of the stream.
arrow::Result<std::optional<Bytes>> receive(arrow::flight::MetadataRecordBatchReader& reader);

}  // namespace scoter
