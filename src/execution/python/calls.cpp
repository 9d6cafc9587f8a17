#include "execution/python/calls.hpp"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>

#include "base/background_call.hpp"
#include "execution/cpu_clock.hpp"
#include "execution/python/interpreters.hpp"
#include "plan/python_calls.hpp"

namespace scoter {
namespace {

[[noreturn]] void raise_fault(const Code& code, const nlohmann::json& header) {
  const std::string fault = header.at("fault");
  const std::string message = header.at("message");
  // Those of the first type name their worker.
  if (fault == "setup") throw duckdb::IOException("Can't run '%s': %s", code.name, message);
  if (fault == "raised") {
    throw duckdb::InvalidInputException("Python exception occurred while executing '%s': %s",
                                        code.name, message);
  }
  throw duckdb::Exception(duckdb::Exception::StringToExceptionType(fault),
                          std::format("The result of '{}' doesn't fit: {}", code.name, message));
}

}  // namespace

Calls::Calls(ClientContext& context, const Code& code)
    : context_(context), code_(code), threads_(context.db->NumberOfThreads()) {
  const auto allowed = duckdb::Catalog::GetEntry<duckdb::ScalarFunctionCatalogEntry>(
      context, SYSTEM_CATALOG, DEFAULT_SCHEMA, kPythonCall, duckdb::OnEntryNotFound::RETURN_NULL);
  if (!allowed || Interpreters::of_this_process().program().empty())
    throw duckdb::PermissionException("Only a worker that was started with --python runs Python");
}

Calls::~Calls() { is_abandoned_ = true; }

bool Calls::try_start(Request& request, bool is_last) {
  if (running_.size() > threads_) return false;
  std::unique_ptr<Interpreters::Loan> loan;
  while (!loan) {
    if (context_.interrupted) throw duckdb::InterruptException();
    loan = Interpreters::of_this_process().borrow(
        code_, threads_, has_results() ? std::chrono::milliseconds(0) : kCancelCheck);
    if (!loan && has_results()) return false;
  }
  auto call = [this, loan = std::move(loan), request = std::exchange(request, {})]() mutable {
    const auto own = std::move(loan);  // to be returned as soon as the call ends
    const auto rows = serialize(std::exchange(request.batches, {}));
    const auto is_cancelled = [this] { return is_abandoned_ || context_.interrupted; };
    for (;; own->discard()) {
      auto reply = own->interpreter().call(code_, request.header, rows, is_cancelled);
      if (reply.header.value("fault", "") != "stale") return reply;
    }
  };
  const bool is_inline = threads_ == 1 || (is_last && !has_results());
  running_.push_back(
      std::async(is_inline ? std::launch::deferred : std::launch::async, std::move(call)));
  if (is_inline) running_.back().wait();
  return true;
}

Interpreter::Reply Calls::take() {
  auto oldest = std::move(running_.front());
  running_.pop_front();
  auto reply = oldest.get();
  if (reply.header.contains("fault")) raise_fault(code_, reply.header);
  if (const auto clock = context_.registered_state->Get<CpuClock>("scoter_cpu"))
    clock->add(std::chrono::duration<double>(reply.header.at("cpu").get<double>()));
  return reply;
}

}  // namespace scoter
