#include "harness/simulation.hpp"

#include <deque>
#include <random>

namespace scoter::simulation {
namespace {

constexpr double kBeat = 0.05;
constexpr double kWordInterval = 0.2;
constexpr double kLongest = 1e4;
constexpr size_t kTasksAhead = 3;

// Rows are a number here, which follows from the task and from all that it read. A report gives it
// in place of its bytes.
using Rows = uint64_t;

Rows mixed(Rows a, Rows b) { return duckdb::Hash(duckdb::Hash(a) + b); }

class World {
 public:
  explicit World(const Scenario& scenario)
      : scenario_(scenario),
        random_(scenario.seed),
        schedule_(shapes(), first_threads(), random_()) {
    result_.work.resize(scenario.machines.size());
    for (size_t machine = 0; machine < scenario.machines.size(); ++machine) {
      if (scenario.machines[machine].joins_at == 0) {
        add_worker(machine);
      } else {
        at(scenario.machines[machine].joins_at, [this, machine] {
          schedule_.workers().add(scenario_.machines[machine].threads);
          add_worker(machine);
        });
      }
    }
    for (const auto& input : shape(0).inputs) {
      for (size_t task = 0; task < shape(input.stage).tasks; ++task)
        unread_.push_back({input.stage, task});
    }
    beat();
  }

  Result run() && {
    try {
      advance();
      while (!events_.empty() && result_.error.empty()) {
        auto event = events_.extract(events_.begin());
        now_ = event.key();
        event.mapped()();
        advance();
      }
    } catch (const duckdb::IOException& error) {
      result_.error = duckdb::ErrorData(error).RawMessage();
    }
    if (result_.error.empty()) check_the_end();
    return std::move(result_);
  }

 private:
  struct Attempt {
    size_t worker = 0;
    Rows rows = 0;
    double started = 0;
    double waits_until = 0;
    double ends = 0;
    std::optional<size_t> awaited;  // the holder that answers last
    bool loses_its_input = false;
  };

  std::vector<StageShape> shapes() const {
    const auto all = std::views::transform(scenario_.stages, &StageWork::shape);
    return {all.begin(), all.end()};
  }

  std::vector<size_t> first_threads() const {
    std::vector<size_t> threads;
    for (const Machine& machine : scenario_.machines) {
      if (machine.joins_at == 0) threads.push_back(machine.threads);
    }
    return threads;
  }

  const StageShape& shape(size_t stage) const { return scenario_.stages[stage].shape; }
  const Machine& machine_of(size_t worker) const { return scenario_.machines[machines_[worker]]; }
  bool is_alive(size_t worker) const { return now_ < machine_of(worker).ends_at; }
  void at(double time, std::function<void()> event) { events_.emplace(time, std::move(event)); }
  void fault(std::string text) { result_.faults.push_back(std::move(text)); }

  // The head does one thing at a time.
  double through_the_head() {
    head_free_ = std::max(head_free_, now_) + (scenario_.head_seconds_per_task / 2);
    return head_free_ + scenario_.latency;
  }

  void add_worker(size_t machine) {
    const size_t worker = machines_.size();
    machines_.push_back(machine);
    pages_.emplace_back();
    const Machine& own = scenario_.machines[machine];
    if (own.ends_at == kNever) return;
    at(std::max(own.ends_at, now_) + (own.freezes ? scenario_.heartbeat : scenario_.latency),
       [this, worker] { lose(worker); });
  }

  void lose(size_t worker) {
    if (schedule_.workers().is_lost(worker)) return;
    schedule_.lose(worker, now_);
    std::erase_if(attempts_, [&](const auto& own) { return own.second.worker == worker; });
    if (schedule_.workers().are_all_lost() && !unread_.empty()) result_.error = "no worker is left";
  }

  void beat() {
    if (unread_.empty() && attempts_.empty() && now_ > result_.seconds + 1) return;
    if (now_ > kLongest) {
      fault("the query doesn't end");
      result_.error = "it hangs";
    }
    at(now_ + kBeat, [this] { beat(); });
  }

  void advance() {
    do {
      while (const auto step = schedule_.next(now_)) {
        ++result_.steps;
        std::visit([this](const auto& own) { carry_out(own); }, *step);
      }
    } while (read_on());
  }

  // Gives whether that may have changed anything.
  bool read_on() {
    if (unread_.empty() || is_reading_) return false;
    const TaskId id = unread_.front();
    TaskGraph& tasks = schedule_.tasks();
    const size_t ahead = kTasksAhead * schedule_.workers().shares();
    tasks.want(id.stage, {id.task, shape(id.stage).streams ? id.task + ahead : SIZE_MAX});
    const TaskOutcome* outcome = tasks.outcome(id);
    if (!outcome) return !std::exchange(has_wanted_, true);
    has_wanted_ = false;
    if (outcome->is_on_the_head()) {
      pass_on(outcome->id);
      return true;
    }
    is_reading_ = true;
    const double seconds = scenario_.stages[id.stage].bytes / scenario_.link_bytes_per_second;
    at(now_ + (((2 * scenario_.latency) + seconds) * machine_of(outcome->worker).slowness),
       [this, writer = outcome->id, worker = outcome->worker] {
         is_reading_ = false;
         if (is_alive(worker)) pass_on(writer);
       });
    return false;
  }

  void pass_on(AttemptId writer) {
    if (!schedule_.tasks().is_current(writer)) return;
    const TaskId id{writer.stage, writer.task};
    schedule_.tasks().note_given(id);
    schedule_.tasks().note_read(id);
    given_[id] = rows_.at(writer);
    unread_.pop_front();
    result_.seconds = now_;
  }

  IndexRange writers_for(TaskId reader, const StageShape::Input& input) const {
    const size_t writers = shape(input.stage).tasks;
    return input.gathers ? IndexRange::part(reader.task, shape(reader.stage).tasks, writers)
                         : IndexRange{0, writers};
  }

  Rows own_rows(const AttemptId& id) const {
    return mixed(mixed(id.stage, id.task),
                 shape(id.stage).repeats == Repeats::nothing ? id.attempt : 0);
  }

  void carry_out(const Schedule::Opening& step) {
    schedule_.open(step.stage, shape(step.stage).tasks);
  }

  void carry_out(const TaskGraph::Freed& step) {
    if (pages_[step.worker].erase(step.id) == 0) fault("pages are freed that aren't there");
  }

  void carry_out(const Schedule::Withdrawal& step) {
    at(through_the_head(), [this, id = step.id] {
      if (stop(id)) schedule_.fail(id, now_, 0, false);
    });
  }

  // Gives whether it was still running on a worker that can say so.
  bool stop(const AttemptId& id) {
    const auto found = attempts_.find(id);
    if (found == attempts_.end() || !is_alive(found->second.worker)) return false;
    attempts_.erase(found);
    return true;
  }

  // Gives the bytes that it takes from each holder.
  std::map<size_t, double> find_inputs(const AttemptId& id, Attempt& attempt) {
    std::vector<double> bytes(machines_.size(), -1);
    for (const auto& input : shape(id.stage).inputs) {
      const auto [first, last] = writers_for({id.stage, id.task}, input);
      const double each = scenario_.stages[input.stage].bytes /
                          static_cast<double>(input.gathers ? 1 : shape(id.stage).tasks);
      for (size_t writer = first; writer < last; ++writer) {
        const TaskOutcome* outcome = schedule_.tasks().outcome({input.stage, writer});
        if (!outcome) {
          fault("a task starts before its input is there");
          continue;
        }
        attempt.rows += outcome->written.size.bytes;
        if (outcome->is_on_the_head()) continue;
        if (!pages_[outcome->worker].contains(outcome->id)) fault("a task reads freed pages");
        bytes[outcome->worker] = std::max(bytes[outcome->worker], 0.0) + each;
      }
    }
    std::map<size_t, double> holders;
    for (size_t holder = 0; holder < bytes.size(); ++holder) {
      if (bytes[holder] >= 0 && holder != attempt.worker)
        holders.emplace_hint(holders.end(), holder, bytes[holder]);
    }
    return holders;
  }

  void carry_out(const Schedule::Start& start) {
    const auto& [id, worker, alone] = start;
    ++result_.attempts;
    if (schedule_.workers().is_lost(worker)) fault("a task starts on a lost worker");
    Attempt& attempt = attempts_[id] = {.worker = worker, .started = through_the_head()};
    double all_bytes = 0;
    double longest = 0;
    for (const auto& [holder, bytes] : find_inputs(id, attempt)) {
      all_bytes += bytes;
      const Machine& own = machine_of(holder);
      double seconds =
          ((2 * scenario_.latency) + (bytes / scenario_.link_bytes_per_second)) * own.slowness;
      if (own.ends_at < attempt.started + seconds) {
        attempt.loses_its_input = true;
        seconds = own.freezes ? scenario_.heartbeat : scenario_.latency;
      }
      if (seconds > std::exchange(longest, std::max(longest, seconds))) attempt.awaited = holder;
    }
    attempt.rows = mixed(own_rows(id), attempt.rows);
    const Machine& own = machine_of(worker);
    const double cores =
        static_cast<double>(own.threads) / static_cast<double>(slots_in_use(worker));
    const double luck = 1 + (scenario_.jitter * std::uniform_real_distribution()(random_));
    attempt.waits_until =
        attempt.started + std::max(longest, all_bytes / scenario_.link_bytes_per_second);
    attempt.ends = attempt.waits_until +
                   (scenario_.stages[id.stage].seconds[id.task] * own.slowness * luck / cores);
    at((attempt.loses_its_input ? attempt.waits_until : attempt.ends) + scenario_.latency,
       [this, id] { at(through_the_head() - scenario_.latency, [this, id] { end(id); }); });
    at(attempt.started + word_interval(), [this, id] { tell(id); });
  }

  // A task's speed is fixed at its start, when others are about to start beside it.
  size_t slots_in_use(size_t worker) const {
    const size_t threads = machine_of(worker).threads;
    return std::max<size_t>(schedule_.workers().capacity().shares_of(threads), threads > 1 ? 2 : 1);
  }

  double word_interval() const {
    return std::max(kWordInterval, static_cast<double>(machines_.size()) / 50);
  }

  void tell(const AttemptId& id) {
    const auto found = attempts_.find(id);
    if (found == attempts_.end() || !is_alive(found->second.worker)) return;
    const Attempt& attempt = found->second;
    at(now_ + word_interval(), [this, id] { tell(id); });
    if (now_ < attempt.waits_until && attempt.awaited) {
      schedule_.note_wait(id, *attempt.awaited, now_ - attempt.started, now_);
    } else {
      schedule_.note_progress(id,
                              (now_ - attempt.waits_until) / (attempt.ends - attempt.waits_until),
                              1 / machine_of(attempt.worker).slowness);
    }
  }

  void end(const AttemptId& id) {
    const auto found = attempts_.find(id);
    if (found == attempts_.end()) return;
    const Attempt attempt = found->second;
    if (!stop(id)) return;
    if (attempt.loses_its_input) {
      schedule_.fail(id, now_, kBeat, false);
      return;
    }
    Written written{.size = {1, attempt.rows}};
    if (scenario_.stages[id.stage].bytes == 0) {
      written.carried.emplace();
    } else {
      pages_[attempt.worker].insert(id);
    }
    if (schedule_.counts(id)) {
      rows_[id] = attempt.rows;
      last_counted_[{id.stage, id.task}] = id;
      result_.work[machines_[attempt.worker]] += scenario_.stages[id.stage].seconds[id.task];
    }
    schedule_.finish(id, std::move(written), {}, now_);
  }

  // What the task gives if every task has run just once, as it last did.
  Rows right_rows(TaskId id) {
    Rows read = 0;
    for (const auto& input : shape(id.stage).inputs) {
      const auto [first, last] = writers_for(id, input);
      const std::tuple part(input.stage, first, last);
      if (!right_sums_.contains(part)) {
        Rows sum = 0;
        for (size_t writer = first; writer < last; ++writer)
          sum += right_rows({input.stage, writer});
        right_sums_[part] = sum;
      }
      read += right_sums_[part];
    }
    return mixed(own_rows(last_counted_.at(id)), read);
  }

  void check_the_end() {
    if (!unread_.empty()) fault("the query stops before its end");
    for (const auto& [id, rows] : given_) {
      if (rows != right_rows(id)) fault("the result mixes the rows of different attempts");
    }
    for (size_t worker = 0; worker < machines_.size(); ++worker) {
      if (schedule_.workers().is_lost(worker)) continue;
      for (const AttemptId& id : pages_[worker]) {
        if (!is_kept_for_the_head(id.stage)) fault(std::format("stage {} leaks pages", id.stage));
      }
    }
  }

  // The head's stage lasts to the end, so what it shares with another stays.
  bool is_kept_for_the_head(size_t stage) const {
    size_t readers = 0;
    for (const StageWork& reader : scenario_.stages)
      readers += std::ranges::count(reader.shape.inputs, stage, &StageShape::Input::stage);
    return readers > 1 && std::ranges::count(shape(0).inputs, stage, &StageShape::Input::stage) > 0;
  }

  const Scenario& scenario_;
  std::mt19937_64 random_;
  Schedule schedule_;
  Result result_;
  double now_ = 0;
  double head_free_ = 0;
  std::multimap<double, std::function<void()>> events_;

  // For each worker.
  std::vector<size_t> machines_;
  std::vector<std::set<AttemptId>> pages_;

  std::map<AttemptId, Attempt> attempts_;
  std::map<AttemptId, Rows> rows_;
  std::map<TaskId, AttemptId> last_counted_;
  std::map<std::tuple<size_t, size_t, size_t>, Rows> right_sums_;

  std::deque<TaskId> unread_;
  std::map<TaskId, Rows> given_;
  bool is_reading_ = false;
  bool has_wanted_ = false;
};

}  // namespace

Result run(const Scenario& scenario) { return World(scenario).run(); }

}  // namespace scoter::simulation
