// What a worker refuses. No head sends these, so the tests speak the protocol themselves.
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "base/version.hpp"
#include "cluster/transport/messages.hpp"
#include "cluster/transport/remote_worker.hpp"
#include "scoter/placement.hpp"
#include "scoter/worker.hpp"
#include "service/address.hpp"

namespace scoter {
namespace {

using testing::HasSubstr;

class Refusals : public testing::Test {
 protected:
  std::string error_of(std::string fragment) {
    const auto error = std::make_shared<std::promise<std::string>>();
    const auto lease = RemoteWorkers::of_this_process()
                           .get(server_.address(), {"token"})
                           ->lease({"query", "worker"}, [error](const LeaseEvent& event) {
                             if (const auto* ended = std::get_if<Ended>(&event))
                               error->set_value(ended->report.error);
                           });
    lease->send({Define{0, own_bytes(encode(StageOrder{.fragment = std::move(fragment)}))},
                 TaskOrder{.inputs = {{.from = {1}, .directory = Directory()}}}});
    return error->get_future().get();
  }

  // All that the worker sends before it hangs up, or until it has sent `last`.
  std::string answer_to(const std::string& bytes, const std::string& last = "\n") {
    const int own = socket(AF_INET, SOCK_STREAM, 0);
    const sockaddr_in worker{AF_INET,
                             htons(Address::parse(server_.address()).value_or(Address()).port),
                             {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(own, reinterpret_cast<const sockaddr*>(&worker), sizeof worker), 0);
    EXPECT_EQ(write(own, bytes.data(), bytes.size()), bytes.size());
    std::string answer;
    for (char next = 0; !answer.ends_with(last) && read(own, &next, 1) == 1;) answer += next;
    close(own);
    return answer;
  }

  Plan read_ = make_node(Read{.stage = 1, .types = {LogicalTypeId::INTEGER}}, {});
  WorkerServer server_{{.listening = {.token = "token", .log_level = "off"}, .threads = 1}};
};

TEST_F(Refusals, AFragmentThatHoldsAnExchange) {
  EXPECT_THAT(error_of(encode_fragment(shuffle(read_, {0}))), HasSubstr("holds an Exchange"));
  EXPECT_EQ(error_of(encode_fragment(read_)), "");
}

TEST_F(Refusals, AFragmentOfAnotherVersion) {
  EXPECT_THAT(error_of(encode(std::string("Scoter 0.0.0"))),
              testing::AllOf(HasSubstr("from Scoter 0.0.0"), HasSubstr(wire_version())));
}

TEST_F(Refusals, AFragmentThatIsCutShort) {
  const std::string whole = encode_fragment(read_);
  EXPECT_THAT(error_of(whole.substr(0, whole.size() - 1)), HasSubstr("cut short"));
}

TEST_F(Refusals, ACallOfAnotherVersion) {
  EXPECT_THAT(answer_to(encode(std::string("token\nScoter 0.0.0"))),
              HasSubstr("refused a call from Scoter 0.0.0"));
}

TEST_F(Refusals, AWrongTokenBeforeAnythingIsParsed) {
  const auto junk_after = [](const std::string& token) {
    return encode(token + '\n' + wire_version(), encode(uint64_t{1}, uint8_t{200}));
  };
  EXPECT_THAT(answer_to(junk_after("token"), "damaged"), HasSubstr("damaged"));
  EXPECT_THAT(answer_to(junk_after("other")),
              testing::AllOf(HasSubstr("refused the token"), testing::Not(HasSubstr("damaged"))));
}

TEST_F(Refusals, ALargeMessageBeforeTheToken) {
  EXPECT_EQ(answer_to(encode(uint64_t{kMostOpeningBytes + 1})), "");
  EXPECT_EQ(answer_to("GET / HTTP/1.1\r\n\r\n"), "");
}

}  // namespace
}  // namespace scoter
