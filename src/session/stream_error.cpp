#include "session/stream_error.hpp"

#include <duckdb/execution/executor.hpp>
#include <duckdb/parallel/event.hpp>

namespace scoter {
namespace {

bool is_interrupt(const duckdb::ErrorData& error) {
  return error.Type() == duckdb::ExceptionType::INTERRUPT;
}

struct Failure final : duckdb::ClientContextState {
  using ClientContextState::QueryEnd;
  void QueryEnd(ClientContext&, duckdb::optional_ptr<duckdb::ErrorData> reported) override {
    if (error && !is_interrupt(*error) && reported && is_interrupt(*reported)) *reported = *error;
    error.reset();
  }

  std::optional<duckdb::ErrorData> error;
};

// The executor is gone by the end of the query. It drops its events just before.
class Witness final : public duckdb::Event {
 public:
  explicit Witness(ClientContext& context)
      : Event(duckdb::Executor::Get(context)),
        failure_(*context.registered_state->GetOrCreate<Failure>("scoter_stream_error")) {}
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness() override {
    if (executor.HasError()) failure_.error = executor.GetError();
  }

  void Schedule() override {}

 private:
  Failure& failure_;  // the context owns it, and outlives its executor
};

}  // namespace

void keep_stream_error(ClientContext& context) {
  duckdb::Executor::Get(context).AddEvent(duckdb::make_shared_ptr<Witness>(context));
}

}  // namespace scoter
