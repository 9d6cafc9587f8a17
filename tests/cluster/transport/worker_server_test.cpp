// What a worker refuses. No head sends these, so the tests speak the protocol themselves.
#include <arrow/flight/client.h>
#include <gmock/gmock.h>

#include "base/archive.hpp"
#include "base/version.hpp"
#include "cluster/transport/messages.hpp"
#include "cluster/transport/remote_worker.hpp"
#include "plan/wire.hpp"
#include "scoter/placement.hpp"
#include "scoter/worker.hpp"
#include "service/connections.hpp"

namespace scoter {
namespace {

using testing::HasSubstr;
namespace flight = arrow::flight;

class Refusals : public testing::Test {
 protected:
  std::string error_of(std::string fragment) {
    const auto lease = workers_.get(server_.address(), {"token"})->lease({"query", "worker"});
    return lease->run({.fragment = std::move(fragment), .inputs = {{.stage = 1}}}, [](double) {})
        .error;
  }

  std::string answer_to(const std::string& token, std::string opening) {
    const auto location = flight::Location::Parse("grpc+tcp://" + server_.address());
    const auto client = flight::FlightClient::Connect(*location).ValueOrDie();
    flight::FlightCallOptions options;
    options.headers.emplace_back("authorization", bearer(token));
    auto call = client->DoExchange(options, flight::FlightDescriptor::Command("scoter"));
    if (!call.ok()) return call.status().ToString();
    std::ignore = send(*call->writer, std::move(opening));
    return call->writer->Close().ToString();
  }

  Plan read_ = make_node(Read{.stage = 1, .types = {LogicalTypeId::INTEGER}}, {});
  WorkerServer server_{{.listening = {.token = "token", .log_level = "off"}, .threads = 1}};
  RemoteWorkers workers_;
};

TEST_F(Refusals, AFragmentThatHoldsAnExchange) {
  EXPECT_THAT(error_of(encode_fragment(shuffle(read_, {0}), 0, 1)), HasSubstr("holds an Exchange"));
  EXPECT_EQ(error_of(encode_fragment(read_, 0, 1)), "");
}

TEST_F(Refusals, AFragmentOfAnotherVersion) {
  EXPECT_THAT(error_of(encode(std::string("Scoter 0.0.0"))),
              testing::AllOf(HasSubstr("from Scoter 0.0.0"), HasSubstr(wire_version())));
}

TEST_F(Refusals, AFragmentThatIsCutShort) {
  const std::string whole = encode_fragment(read_, 0, 1);
  EXPECT_THAT(error_of(whole.substr(0, whole.size() - 1)), HasSubstr("cut short"));
}

TEST_F(Refusals, ACallOfAnotherVersion) {
  EXPECT_THAT(answer_to("token", encode(std::string("Scoter 0.0.0"), Call::greet)),
              HasSubstr("refused a call from Scoter 0.0.0"));
}

TEST_F(Refusals, AWrongTokenBeforeAnythingIsParsed) {
  EXPECT_THAT(answer_to("token", "junk"), HasSubstr("cut short"));
  EXPECT_THAT(answer_to("other", "junk"), HasSubstr("wrong token"));
}

}  // namespace
}  // namespace scoter
