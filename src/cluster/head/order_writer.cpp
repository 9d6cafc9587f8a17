#include "cluster/head/order_writer.hpp"

#include "base/archive.hpp"
#include "cluster/protocol/written.hpp"
#include "sources/databases/read/split_reads.hpp"

namespace scoter {
namespace {

using Kind = Exchange::Kind;

// What the head may take and pass on for one stage, and the most for one task: where one reader
// gets it, and where every worker does.
constexpr uint64_t kMostCarriedBytes = uint64_t{8} << 20U;
constexpr uint64_t kMostForOneReader = uint64_t{256} << 10U;
constexpr uint64_t kMostForAllWorkers = uint64_t{16} << 10U;

// Often enough for a bar to move, and together too seldom to cost the head anything.
constexpr double kLeastProgressSeconds = 0.2;
constexpr double kProgressWordsPerSecond = 50;

}  // namespace

uint64_t OrderWriter::carry_bytes(size_t stage) const {
  if (stages_[stage].relays) return 0;
  const TaskGraph& tasks = schedule_.tasks();
  const auto reads_all = [&](size_t reader) {
    return !tasks.shape(reader).on_head &&
           std::ranges::any_of(tasks.shape(reader).inputs, [&](const StageShape::Input& input) {
             return input.stage == stage && !input.gathers;
           });
  };
  const uint64_t each = kMostCarriedBytes / stages_[stage].tasks;
  return std::ranges::any_of(std::views::iota(size_t{0}, tasks.stages()), reads_all)
             ? std::min(kMostForAllWorkers, each / workers_.count())
             : std::min(kMostForOneReader, each);
}

Slice OrderWriter::all_of(Broadcast from) const {
  const Stage& stage = stages_[from.stage];
  return {{0, stage.tasks},
          from.key ? partition_of_keys(stage.output, *from.key)
                   : IndexRange{0, stage.output.partitions}};
}

Directory OrderWriter::directory_of(size_t stage, const Slice& slice) const {
  Directory directory{.stage = stage};
  std::map<size_t, uint32_t> holders;
  for (size_t task = slice.tasks.first; task < slice.tasks.last; ++task) {
    const auto* outcome = schedule_.tasks().outcome({stage, task});
    if (!outcome) continue;  // it is skipped for a limit
    if (!outcome->error.empty()) {
      directory.errors[task] = outcome->error;
    } else if (const auto& carried = outcome->written.carried) {
      std::ranges::copy_if(*carried, std::back_inserter(directory.carried), [&](const auto& page) {
        return slice.partitions.contains(page.partition);
      });
    } else {
      const auto [holder, is_new] = holders.emplace(outcome->worker, holders.size());
      if (is_new) directory.holders.push_back(workers_[outcome->worker].name);
      directory.writers.push_back({static_cast<uint32_t>(task),
                                   static_cast<uint32_t>(outcome->id.attempt), holder->second,
                                   outcome->written.occupancy});
    }
  }
  return directory;
}

const Define& OrderWriter::for_stage(size_t stage) {
  size_t version = 0;
  for (const auto& input : schedule_.tasks().shape(stage).inputs)
    version += input.gathers ? 0 : schedule_.tasks().version(input.stage);
  Defined& defined = defined_[stage];
  if (defined.version == version) return defined.order;

  const Stage& own = stages_[stage];
  StageOrder order = common_;
  order.progress_seconds = std::max(
      kLeastProgressSeconds, static_cast<double>(workers_.count()) / kProgressWordsPerSecond);
  order.is_relay = own.relays.has_value();
  if (!order.is_relay && !SplitReads::reads_a_source(own.fragment))
    order.fragment = encode_fragment(own.fragment);
  order.output = own.output;
  order.tasks = own.tasks;
  order.workers = std::clamp<size_t>(workers_.count(), 1, own.tasks);
  order.has_more_tasks_than_workers = schedule_.busy_tasks(stage) > workers_.count();
  order.carry_bytes = carry_bytes(stage);
  for (const Read& read : own.reads) {
    if (read.kind == Kind::shuffle)
      order.directories[{read.stage}] = directory_of(read.stage, all_of({read.stage}));
  }
  for (const Broadcast& from : own.broadcasts()) {
    if (from.key) order.summaries.push_back(adaptive_.summary_of(from));
    if (from.key && !order.summaries.back().has_hashes) continue;
    const auto relay = own.through_relay.find(from);
    const Broadcast source = relay == own.through_relay.end() ? from : Broadcast{relay->second};
    order.directories[from] = directory_of(source.stage, all_of(source));
  }
  for_each_node(own.fragment, [&](const Plan& node) {
    const auto* ranges = node->as<AssignRanges>();
    if (ranges && !ranges->keys.empty())
      order.splitters[ranges->stage] = adaptive_.splitters_for(*ranges);
  });
  defined = {version, {stage, own_bytes(encode(order))}};
  return defined.order;
}

TaskOrder OrderWriter::for_task(const Schedule::Start& start) {
  const Stage& stage = stages_[start.id.stage];
  TaskOrder order{.id = start.id, .alone = start.alone};
  if (stage.output.partitions > 1)
    order.staying = schedule_.workers().tasks_of(start.worker, stage.output.partitions);
  for (const Read& read : stage.reads) {
    if (read.kind != Kind::broadcast) order.inputs.push_back(input_of(stage, read, start.id.task));
  }
  for (const Broadcast& from : stage.broadcasts()) {
    if (!from.key || adaptive_.summary_of(from).has_hashes)
      order.inputs.push_back(broadcast_input(stage, from, start.worker));
  }
  return order;
}

TaskInput OrderWriter::broadcast_input(const Stage& reader, Broadcast from, size_t worker) {
  TaskInput input{.from = from, .kind = Kind::broadcast, .slices = {all_of(from)}};
  if (!from.key) input.size = adaptive_.sizes_of(from.stage).total();
  if (stages_[from.stage].is_limited()) {
    input.limited = true;
    input.directory = directory_of(from.stage, input.slices[0]);
  }
  if (const auto relay = reader.through_relay.find(from); relay != reader.through_relay.end()) {
    const size_t copy = worker % stages_[relay->second].tasks;
    input.is_relayed = true;
    input.slices = {{{copy, copy + 1}, {0, 1}}};
  }
  return input;
}

TaskInput OrderWriter::input_of(const Stage& reader, const Read& read, size_t task) {
  const Stage& producer = stages_[read.stage];
  TaskInput input{.from = {read.stage},
                  .kind = read.kind,
                  .limited = producer.is_limited(),
                  .slices = slices_for(read, producer.tasks, task, reader)};
  if (read.kind == Kind::split) {
    split(input, task, reader.tasks);
  } else if (read.kind == Kind::gather) {
    input.directory = directory_of(read.stage, input.slices[0]);
    for (size_t writer = input.slices[0].tasks.first; writer < input.slices[0].tasks.last;
         ++writer) {
      if (const auto* outcome = schedule_.tasks().outcome({read.stage, writer}))
        input.size = input.size + outcome->written.size;
    }
  } else {
    for (const Slice& slice : input.slices)
      input.size = input.size + adaptive_.sizes_of(read.stage).of(slice);
    if (input.limited) input.directory = directory_of(read.stage, all_of(input.from));
  }
  return input;
}

// Leaves one task's share of the rows.
void OrderWriter::split(TaskInput& input, size_t task, size_t tasks) {
  const OutputSizes& sizes = adaptive_.sizes_of(input.from.stage);
  const IndexRange rows = IndexRange::part(task, tasks, sizes.total().rows);
  const auto before = [&](size_t writer) { return sizes.of_tasks({0, writer}).rows; };
  const auto writers = std::views::iota(size_t{0}, sizes.tasks());
  const auto passed = std::ranges::partition_point(
      writers, [&](size_t writer) { return before(writer + 1) <= rows.first; });
  const auto first = static_cast<size_t>(passed - writers.begin());
  size_t writer = first;
  input.slices.clear();
  for (; writer < sizes.tasks() && before(writer) < rows.last; ++writer) {
    const uint64_t from = std::max<uint64_t>(before(writer), rows.first);
    const uint64_t to = std::min<uint64_t>(before(writer + 1), rows.last);
    if (from >= to) continue;
    const auto& page_rows =
        schedule_.tasks().outcome({input.from.stage, writer})->written.page_rows;
    input.slices.push_back({{writer, writer + 1}, {0, 1}});
    input.ranges.push_back(RowRange::of(page_rows, from - before(writer), to - before(writer)));
  }
  input.size = {rows.size(), sizes.total().bytes / tasks};
  input.directory = directory_of(input.from.stage, {{first, writer}, {0, 1}});
}

}  // namespace scoter
