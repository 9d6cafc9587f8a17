// Every call to a worker is one Flight DoExchange stream of plain messages.
//
//   call     the caller sends                       the worker answers
//   greet    opening                                its instance, a Greeting
//   status   opening                                a WorkerStatus
//   fetch    opening, with a PageRequest            each page
//   lease    opening, with LeaseTerms               nothing
//            run, with a TaskOrder                  its progress, often; its instance, a TaskReport
//            release, with attempts                 nothing
//            store, with a key; then its pages      their count, once it has them
//
// An opening is the wire version and the Call. An instance is a name that changes with each start.
#pragma once

#include <arrow/flight/types.h>

#include <chrono>
#include <filesystem>

#include "execution/exchange/page.hpp"

namespace scoter {

enum class Call : uint8_t { greet, status, fetch, lease };
enum class Request : uint8_t { run, store, release };
enum class Reply : uint8_t { progress, report };

/// All but pages. The order of a task with a million files stays below it.
constexpr size_t kMostRequestBytes = size_t{512} << 20U;
/// A chunk of 2,048 values of several megabytes each.
constexpr size_t kMostPageBytes = size_t{16} << 30U;

/// Sends bytes of any length above zero.
arrow::Status send(arrow::flight::MetadataRecordBatchWriter& writer, const Bytes& message);
arrow::Status send(arrow::flight::MetadataRecordBatchWriter& writer, std::string message);

/// The next message, or nothing at the end of the stream.
arrow::Result<std::optional<Bytes>> receive(arrow::flight::MetadataRecordBatchReader& reader,
                                            size_t most_bytes);

}  // namespace scoter
