// What passes over a link. The caller's first message is its token, a line break and its wire
// version. The worker answers why it refuses, or with no text. After that, each message is the
// number of a call, and a Call or an Answer. A lease keeps its number, and gets any count of both.
#pragma once

#include "base/archive.hpp"
#include "cluster/protocol/worker.hpp"

namespace scoter {

struct GreetCall {};
struct StatusCall {};
struct LookCall {
  LocalFile file;
};
struct FetchCall {
  PageRequest request;
  // What the link has taken for its large replies since the last call.
  uint64_t link_bytes = 0;
  double link_seconds = 0;
};
struct LeaseCall {
  std::optional<LeaseTerms> terms;  // in the first one
  std::vector<Instruction> instructions;
};
struct EndLeaseCall {};

using Call = std::variant<GreetCall, StatusCall, LookCall, FetchCall, LeaseCall, EndLeaseCall>;
using Answer = std::variant<Failure, Greeting, WorkerStatus, PageReply, LeaseEvent, bool>;

/// Before the token is checked.
constexpr size_t kMostOpeningBytes = size_t{64} << 10U;
/// A page is a chunk of 2,048 values, which may have several megabytes each.
constexpr size_t kMostMessageBytes = size_t{16} << 30U;

template <class Body>
std::vector<Bytes> message_of(uint64_t number, const Body& body) {
  Encoder out;
  out.write(number);
  out.write(body);
  return out.take_parts();
}

}  // namespace scoter
