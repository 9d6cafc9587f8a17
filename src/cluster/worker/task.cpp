#include "cluster/worker/task.hpp"

#include <duckdb/execution/executor.hpp>
#include <duckdb/parser/statement/logical_plan_statement.hpp>

#include "base/archive.hpp"
#include "base/clock.hpp"
#include "cluster/protocol/environment.hpp"
#include "cluster/protocol/reports.hpp"
#include "cluster/protocol/task_error.hpp"
#include "execution/cpu_clock.hpp"
#include "execution/exchange/bypass.hpp"
#include "execution/exchange/sink.hpp"
#include "execution/exchange/source.hpp"
#include "execution/lower/lower.hpp"
#include "execution/profile.hpp"
#include "plan/wire.hpp"
#include "sources/databases/read/prefetch.hpp"
#include "sources/databases/read/split_table.hpp"
#include "sources/files/read/file_cache.hpp"
#include "sources/files/read/file_table.hpp"
#include "sources/files/read/opening_ahead.hpp"
#include "sources/files/write/copy.hpp"

namespace scoter {
namespace {

std::shared_ptr<const Table> decode_table(std::string_view bytes) {
  return decode<std::string>(bytes) == kSourceFormat ? decode_source_split(bytes)
                                                     : decode_split(bytes);
}

// The head only guessed how many rows each Read would give.
Plan with_true_sizes(const Plan& fragment, const TaskOrder& order) {
  return transform_up(fragment, [&](const Plan& node) {
    const auto* read = node->as<Read>();
    if (!read) return node;
    uint64_t rows = 0;
    for (const auto& location : input_for(*read, order).locations)
      rows += location.range ? location.range->rows : location.size.rows;
    return make_node(*read, {}, static_cast<double>(rows));
  });
}

// Often enough for a bar to move, and too seldom to cost anything.
constexpr std::chrono::milliseconds kProgressInterval{200};

// Works on the query until it ends. Gives the most by which the worker's spill files grew
// meanwhile.
uint64_t work_on(duckdb::PendingQueryResult& pending, ClientContext& context, CpuClock& clock,
                 const OnProgress& on_progress) {
  using State = duckdb::PendingExecutionResult;
  auto& memory = duckdb::BufferManager::GetBufferManager(context);
  const uint64_t spilled_before = memory.GetUsedSwap();
  uint64_t spilled = spilled_before;
  auto reported = std::chrono::steady_clock::now();
  while (true) {
    const uint64_t stops = clock.stops();
    const State state = pending.ExecuteTask();
    spilled = std::max(spilled, memory.GetUsedSwap());
    if (duckdb::PendingQueryResult::IsResultReady(state)) return spilled - spilled_before;
    if (state == State::BLOCKED) pending.WaitForTask();
    // DuckDB's own loop would spin here, and take a core from the threads that it waits for.
    if (state == State::NO_TASKS_AVAILABLE) clock.wait_for_a_stop(stops);
    if (std::chrono::steady_clock::now() - reported < kProgressInterval) continue;
    reported = std::chrono::steady_clock::now();
    duckdb::ProgressData progress;
    context.GetExecutor().GetPipelinesProgress(progress);
    on_progress(progress.total > 0 ? std::clamp(progress.done / progress.total, 0.0, 1.0) : 0);
  }
}

}  // namespace

Plan fragment_of(const TaskOrder& order, ClientContext& context) {
  Plan fragment = with_true_sizes(decode_fragment(order.fragment, context, decode_table), order);
  const auto& [partitions, hash_keys, recodings, merge_order, summarized] = order.output;
  const auto exists = [&](size_t column) { return column < fragment->types.size(); };
  if (partitions == 0 || partitions > Tasks::kMost || (partitions > 1 && hash_keys.empty()) ||
      order.tasks == 0 || order.tasks > Tasks::kMost || !std::ranges::all_of(hash_keys, exists) ||
      !std::ranges::all_of(summarized, exists) ||
      !std::ranges::all_of(merge_order, exists, &SortKey::column)) {
    throw duckdb::InvalidInputException("refused a task whose output doesn't fit its fragment");
  }
  return fragment;
}

TaskResult run_task(duckdb::DuckDB& database, const TaskOrder& order, const Opener& open,
                    const OperatorRegistry& operators, const OnProgress& on_progress,
                    const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  TaskResult result;
  duckdb::Connection connection(database);
  ClientContext& context = *connection.context;
  grant(context, order.access);
  enter_environment(connection, order.environment);
  const auto clock = context.registered_state->GetOrCreate<CpuClock>("scoter_cpu");

  const auto binder = duckdb::Binder::CreateBinder(context);
  const auto meter = std::make_shared<Meter>();
  Lowering lowering{.binder = *binder,
                    .operators = operators,
                    .meter = meter,
                    .read =
                        [&](const Read& read, idx_t table_index) {
                          return make_source(read, table_index, task_input(read, order, open),
                                             meter);
                        },
                    .summaries = order.summaries};
  const Plan fragment = fragment_of(order, context);
  if (order.profiled) start_profiling(context);
  use_file_cache(context, order.features.cache_footers);
  if (order.features.prefetch) allow_opening_ahead(context);
  // In a stage as wide as the cluster, a task's own number is that of the partition that stays.
  const Packing packing{order.features.compact_pages,
                        order.tasks == order.output.partitions ? order.id.task : SIZE_MAX};
  const auto bypassed = std::make_shared<Bypassed>(order.output, packing);
  auto plan = lower(fragment, lowering);
  if (order.features.bypass_aggregate) add_bypass(*plan, *fragment, order.tasks, bypassed);
  plan = make_sink(std::move(plan), order.output, packing,
                   [&](TaskOutput output) { result.output = std::move(output); });
  plan->ResolveOperatorTypes();

  const auto pending =
      connection.PendingQuery(make_uniq<duckdb::LogicalPlanStatement>(std::move(plan)));
  if (pending->HasError()) pending->ThrowError();
  // Only now: starting a query clears an interrupt.
  const std::stop_callback interrupt(stop, [&] { connection.Interrupt(); });
  const uint64_t spilled = work_on(*pending, context, *clock, on_progress);
  const auto outcome = pending->HasError()
                           ? make_uniq<duckdb::MaterializedQueryResult>(pending->GetErrorObject())
                           : pending->Execute();
  if (outcome->HasError() || stop.stop_requested()) {
    // The head may have cleared its folder already.
    for (const auto& path : lowering.staged)
      discard_staged(*context.db, path, [&](ClientContext& own) { grant(own, order.access); });
    if (outcome->HasError()) outcome->ThrowError();
    throw duckdb::InterruptException();
  }

  bypassed->add_to(result.output);
  TaskReport& report = result.report =
      report_on(result.output, fragment->types, order.output, order.tasks);
  report.rows_scanned = meter->rows_scanned;
  report.rows_in = meter->rows_in;
  for (const TaskInput& input : order.inputs) {
    for (const Location& location : input.locations) report.bytes_in += location.bytes();
  }
  report.remote_queries = finish_remote_reads(context);
  report.cpu_seconds = clock->take_seconds();
  report.seconds = seconds_since(start);
  report.spill_bytes = spilled;
  if (order.profiled) result.report.operators = profile_of(context);
  return result;
}

}  // namespace scoter
