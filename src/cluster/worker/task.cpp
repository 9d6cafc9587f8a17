#include "cluster/worker/task.hpp"

#include <duckdb/execution/executor.hpp>
#include <duckdb/parser/statement/logical_plan_statement.hpp>

#include "base/archive.hpp"
#include "base/clock.hpp"
#include "cluster/protocol/environment.hpp"
#include "cluster/protocol/written.hpp"
#include "cluster/worker/table_formats.hpp"
#include "execution/cpu_clock.hpp"
#include "execution/exchange/bypass.hpp"
#include "execution/exchange/sink.hpp"
#include "execution/exchange/source.hpp"
#include "execution/lower/lower.hpp"
#include "execution/profile.hpp"
#include "plan/wire.hpp"
#include "sources/databases/read/prefetch.hpp"
#include "sources/files/read/file_cache.hpp"
#include "sources/files/read/file_format.hpp"
#include "sources/files/read/opening_ahead.hpp"
#include "sources/files/write/copy.hpp"

namespace scoter {
namespace {

// A kept hash table takes a few times its pages, for as long as its stage lasts.
constexpr uint64_t kKeptShareOfMemory = 24;
// DuckDB picks a nested loop for very few rows, so an estimate never promises that by mistake.
constexpr uint64_t kLeastEstimate = 100;

// The plan only guessed how many rows each Read would give.
Plan with_true_sizes(const Plan& fragment, const TaskOrder& order) {
  return transform_up(fragment, [&](const Plan& node) {
    const auto* read = node->as<Read>();
    if (!read) return node;
    const uint64_t least = read->kind == Exchange::Kind::shuffle ? kLeastEstimate : 0;
    return make_node(*read, {},
                     static_cast<double>(std::max(input_for(*read, order).size.rows, least)));
  });
}

bool keeps_hash_tables(const StageOrder& stage, const TaskOrder& order, ClientContext& context) {
  uint64_t bytes = 0;
  for (const TaskInput& input : order.inputs)
    bytes += input.kind == Exchange::Kind::broadcast && !input.from.key ? input.size.bytes : 0;
  return stage.has_more_tasks_than_workers && stage.features.keep_hash_tables &&
         order.fragment.empty() &&
         bytes <=
             duckdb::BufferManager::GetBufferManager(context).GetMaxMemory() / kKeptShareOfMemory;
}

// Works on the query until it ends. Gives the most by which the worker's spill files grew
// meanwhile.
uint64_t work_on(duckdb::PendingQueryResult& pending, ClientContext& context, CpuClock& clock,
                 const OnStep& on_step) {
  using State = duckdb::PendingExecutionResult;
  auto& memory = duckdb::BufferManager::GetBufferManager(context);
  const uint64_t spilled_before = memory.GetUsedSwap();
  uint64_t spilled = spilled_before;
  const std::function<double()> share_done = [&] {
    duckdb::ProgressData progress;
    context.GetExecutor().GetPipelinesProgress(progress);
    return progress.total > 0 ? std::clamp(progress.done / progress.total, 0.0, 1.0) : 0;
  };
  while (true) {
    const uint64_t stops = clock.stops();
    const State state = pending.ExecuteTask();
    spilled = std::max(spilled, memory.GetUsedSwap());
    if (duckdb::PendingQueryResult::IsResultReady(state)) return spilled - spilled_before;
    if (state == State::BLOCKED) pending.WaitForTask();
    // DuckDB's own loop would spin here, and take a core from the threads that it waits for.
    if (state == State::NO_TASKS_AVAILABLE) clock.wait_for_a_stop(stops);
    on_step(share_done);
  }
}

void end_query(ClientContext* context) noexcept try {
  context->Destroy();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the task has its own error
}

duckdb::unique_ptr<duckdb::QueryResult> execute(
    duckdb::Connection& connection, OwnedOperator plan, const std::stop_token& stop,
    const std::function<void(duckdb::PendingQueryResult&)>& work) {
  plan->ResolveOperatorTypes();
  const auto pending =
      connection.PendingQuery(make_uniq<duckdb::LogicalPlanStatement>(std::move(plan)));
  if (pending->HasError()) pending->ThrowError();
  {
    // Only now: starting a query clears an interrupt.
    const std::stop_callback interrupt(stop, [&] { connection.Interrupt(); });
    work(*pending);
  }
  if (!pending->HasError()) return pending->Execute();
  return make_uniq<duckdb::MaterializedQueryResult>(pending->GetErrorObject());
}

// Throws the error as DuckDB gives it, if it was met in a part of a file.
void throw_from_whole_file(duckdb::DuckDB& database, const Plan& fragment,
                           const duckdb::ErrorData& error, const StageOrder& stage,
                           const TaskOrder& order, const OnStep& on_step,
                           const std::stop_token& stop) {
  for_each_node(fragment, [&](const Plan& node) {
    const auto whole = node->as<Scan>() ? node->as<Scan>()->table->whole_for(error) : nullptr;
    if (!whole) return;
    duckdb::Connection connection(database);
    ClientContext& context = *connection.context;
    grant(context, order.access);
    enter_environment(connection, stage.environment);
    const auto clock = context.registered_state->GetOrCreate<CpuClock>("scoter_cpu");
    OwnedOperator none = make_uniq<duckdb::LogicalFilter>(constant(Value::BOOLEAN(false))->Copy());
    none->AddChild(whole->lower(context, 0, std::make_shared<Meter>()));
    const auto outcome =
        execute(connection, as_optimized(std::move(none)), stop,
                [&](auto& pending) { work_on(pending, context, *clock, on_step); });
    if (outcome->HasError()) outcome->ThrowError();
  });
}

void run_fragment(duckdb::DuckDB& database, HeldStage& held, const TaskOrder& order,
                  TaskInputs& inputs, const Registry& registry, const OnStep& on_step,
                  const Fetching& fetching, TaskResult& result) {
  const std::stop_token& stop = fetching.stop;
  const StageOrder& stage = held.order();
  KeptJoins::Use joins;
  duckdb::Connection connection(database);
  ClientContext& context = *connection.context;
  // A kept join holds on to the context, whose query must still end before the join may.
  const std::unique_ptr<ClientContext, decltype(&end_query)> ends_its_query(&context, end_query);
  grant(context, order.access);
  enter_environment(connection, stage.environment);
  const auto clock = context.registered_state->GetOrCreate<CpuClock>("scoter_cpu");

  const auto binder = duckdb::Binder::CreateBinder(context);
  const auto meter = std::make_shared<Meter>();
  Lowering lowering{
      .binder = *binder,
      .registry = registry,
      .meter = meter,
      .read =
          [&](const Read& read, idx_t table_index) {
            return make_source(read, table_index, inputs.rows_for(read), meter);
          },
      .keys = [&](const KeyFilter& filter) -> const FilterKeys& { return inputs.keys_for(filter); },
      .task = order.id.task,
      .position = (static_cast<double>(order.id.task) + 0.5) / static_cast<double>(stage.tasks),
      .splitters = &stage.splitters};
  Plan fragment = fragment_of(stage, order, context, fetching, registry);
  if (stage.features.swap_builds)
    fragment = with_smaller_builds(fragment, 1 / static_cast<double>(stage.workers));
  if (stage.features.broadcast_keys) {
    lowering.broadcast_keys = std::bind_front(&TaskInputs::broadcast_keys, &inputs);
    fragment = with_broadcast_filters(fragment, lowering.broadcast_keys);
  }
  if (stage.profiled) start_profiling(context);
  use_file_cache(context, stage.features.cache_footers);
  if (stage.features.prefetch) allow_opening_ahead(context);
  if (stage.features.decode_pages) allow_decoding_pages(context);
  const Packing packing{stage.features.compact_pages, order.staying};
  const auto bypassed = std::make_shared<Bypassed>(stage.output, packing);
  auto plan = lower(fragment, lowering);
  if (stage.features.bypass_aggregate) add_bypass(*plan, *fragment, stage.tasks, bypassed);
  if (keeps_hash_tables(stage, order, context))
    held.joins().lend(plan, lowering.broadcast_joins, joins);
  plan = make_sink(std::move(plan), stage.output, packing,
                   [&](TaskOutput output) { result.output = std::move(output); });
  const auto outcome = execute(connection, std::move(plan), stop, [&](auto& pending) {
    result.report.spill_bytes = work_on(pending, context, *clock, on_step);
  });
  if (outcome->HasError() || stop.stop_requested()) {
    // The head may have cleared its folder already.
    for (const auto& path : lowering.staged)
      discard_staged(*context.db, path, [&](ClientContext& own) { grant(own, order.access); });
    if (!outcome->HasError()) throw duckdb::InterruptException();
    throw_from_whole_file(database, fragment, outcome->GetErrorObject(), stage, order, on_step,
                          stop);
    outcome->ThrowError();
  }

  held.joins().keep(joins);
  bypassed->add_to(result.output);
  TaskReport& report = result.report;
  report.summaries = summarize(result.output, fragment->types, stage.output, stage.tasks);
  report.sample = sample_of(result.output, fragment->types, stage.output, lowering.position);
  report.rows_scanned = meter->rows_scanned;
  report.rows_in = meter->rows_in;
  report.remote_queries = finish_remote_reads(context);
  report.cpu_seconds = clock->take_seconds();
  if (stage.profiled) report.operators = profile_of(context);
}

}  // namespace

Plan fragment_of(const StageOrder& stage, const TaskOrder& order, ClientContext& context,
                 const Fetching& fetching, const Registry& registry) {
  Plan fragment = with_true_sizes(
      decode_fragment(order.fragment.empty() ? stage.fragment : order.fragment, order.splits,
                      context, decoders_for_task(registry, fetching, context)),
      order);
  const auto& [partitions, hash_keys, recodings, merge_order, summarized, sampled] = stage.output;
  const auto exists = [&](size_t column) { return column < fragment->types.size(); };
  if (partitions == 0 || partitions > Tasks::kMost || (partitions > 1 && hash_keys.empty()) ||
      stage.tasks == 0 || stage.tasks > Tasks::kMost || !std::ranges::all_of(hash_keys, exists) ||
      !std::ranges::all_of(summarized, exists) || sampled.partition_keys > sampled.keys.size() ||
      !std::ranges::all_of(sampled.keys, exists, &SortKey::column) ||
      !std::ranges::all_of(merge_order, exists, &SortKey::column)) {
    throw duckdb::InvalidInputException("refused a task whose output doesn't fit its fragment");
  }
  return fragment;
}

TaskResult run_task(duckdb::DuckDB& database, HeldStage& held, const TaskOrder& order,
                    const Fetching& fetching, const Registry& registry, const OnStep& on_step) {
  const auto start = std::chrono::steady_clock::now();
  const StageOrder& stage = held.order();
  TaskInputs inputs(*database.instance, held, order, fetching);
  TaskResult result{TaskOutput(*database.instance)};
  if (stage.is_relay) {
    result.output = inputs.relayed();
  } else {
    run_fragment(database, held, order, inputs, registry, on_step, fetching, result);
  }
  result.report.written =
      describe_output(result.output, stage.output.partitions, order.id.task, stage.carry_bytes);
  result.report.bytes_in = inputs.bytes();
  result.report.seconds = seconds_since(start);
  return result;
}

}  // namespace scoter
