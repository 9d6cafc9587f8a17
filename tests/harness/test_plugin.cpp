// A table of numbers, a sink of lines, and a Table class of its own.
#include <filesystem>
#include <fstream>
#include <random>
#include <scoter/plugin.hpp>

namespace {

using namespace scoter;
namespace fs = std::filesystem;

constexpr int64_t kSplitRows = 3000;

template <class T>
T option(const Location& location, const std::string& name, const T& otherwise) {
  const auto found = location.options.find(name);
  return found == location.options.end() ? otherwise : found->second.GetValue<T>();
}

bool is_below(const ColumnTest& test) {
  return test.column == 0 && test.comparison == ExpressionType::COMPARE_LESSTHAN;
}

// Its last column tells what its reader was given. A file may rename the first.
class Numbers final : public Dataset {
 public:
  Numbers(int64_t splits, std::string first) : splits_(splits), first_(std::move(first)) {}

  std::vector<DatasetColumn> columns() const override {
    return {{first_, LogicalTypeId::BIGINT},
            {"s", LogicalTypeId::VARCHAR, 7},
            {"asked", LogicalTypeId::VARCHAR}};
  }
  Size size() const override { return {static_cast<uint64_t>(splits_ * kSplitRows), 1U << 26U}; }
  std::vector<std::string> splits(const ScanRequest& request) const override {
    int64_t end = splits_ * kSplitRows;
    for (const ColumnTest& test : request.filters | std::views::filter(is_below))
      end = std::min(end, test.values[0].GetValue<int64_t>());
    std::vector<std::string> firsts;
    for (int64_t first = 0; first < end; first += kSplitRows)
      firsts.push_back(std::to_string(first));
    return firsts;
  }
  bool repeats() const override { return true; }

 private:
  int64_t splits_;
  std::string first_;
};

// With `lies`, it claims to apply all filters.
class NumberReader final : public DatasetReader {
 public:
  NumberReader(const Location& location, const std::string& split, const ScanRequest& request,
               const TaskContext& task)
      : request_(request),
        next_(std::stoll(split)),
        end_(next_ + kSplitRows),
        lies_(option(location, "lies", false)),
        memory_(task.reserve(option<uint64_t>(location, "memory", 0))) {
    task.wait(std::chrono::seconds(option<int64_t>(location, "seconds", 0)));
    asked_ = std::format("{} columns", request.columns.size());
    for (const auto& [column, comparison, values] : request.filters) {
      asked_ += std::format(", {} {}", column, duckdb::ExpressionTypeToString(comparison));
      for (const Value& value : values) asked_ += " " + value.ToString();
    }
    if (request.limit) asked_ += std::format(", limit {}", *request.limit);
    if (location.secret.contains("key"))
      asked_ += std::format(", key of {}", location.secret.at("key").size());
  }

  bool applies(size_t /*filter*/) const override { return lies_; }

  void fetch(DataChunk& chunk) override {
    for (; next_ < end_ && chunk.size() < chunk.GetCapacity(); ++next_) {
      const std::array row{Value::BIGINT(next_),
                           next_ % 7 == 0 ? Value() : Value(std::format("s{}", next_ % 7)),
                           Value(asked_)};
      for (size_t i = 0; i < request_.columns.size(); ++i)
        chunk.SetValue(i, chunk.size(), row.at(request_.columns[i]));
      chunk.SetCardinality(chunk.size() + 1);
    }
  }

 private:
  const ScanRequest& request_;
  int64_t next_;
  int64_t end_;
  bool lies_;
  std::shared_ptr<void> memory_;
  std::string asked_;
};

fs::path staging_of(const WriteTarget& target) { return target.location.name + "." + target.id; }

// One file, with a line for the first value of each row.
class Lines final : public Sink {
 public:
  explicit Lines(WriteTarget target) : target_(std::move(target)) {}

  void begin(ClientContext& /*context*/) override {
    if (fs::exists(target_.location.name) && !option(target_.location, "overwrite", false))
      throw duckdb::IOException("The lines are there already");
    fs::create_directory(staging_of(target_));
  }
  void prepare(ClientContext& /*context*/, const std::vector<Row>& fragments) override {
    std::ofstream all(staging_of(target_) / "all");
    for (const Row& fragment : fragments)
      all << std::ifstream(duckdb::StringValue::Get(fragment[1])).rdbuf();
  }
  void commit(ClientContext& /*context*/) override {
    fs::rename(staging_of(target_) / "all", target_.location.name);
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): only without memory
  void end() noexcept override {
    std::error_code ignored;
    fs::remove_all(staging_of(target_), ignored);
  }

 private:
  WriteTarget target_;
};

class LineWriter final : public SinkWriter {
 public:
  LineWriter(const WriteTarget& target, const TaskContext& /*task*/)
      : path_(staging_of(target) / std::to_string(std::random_device()())),
        file_(path_),
        prefix_(option<std::string>(target.location, "prefix", "")) {
    if (target.location.secret.contains("key")) prefix_ += target.location.secret.at("key");
  }

  void write(DataChunk& rows) override {
    for (idx_t row = 0; row < rows.size(); ++row)
      file_ << prefix_ << rows.GetValue(0, row).ToString() << '\n';
  }
  std::string finish() override {
    file_.close();
    return path_;
  }

 private:
  std::string path_;
  std::ofstream file_;
  std::string prefix_;
};

// Gives one row in each task: its number.
class TaskNumbers final : public Table {
 public:
  explicit TaskNumbers(int64_t task) : task_(task) {}

  std::string describe() const override { return "task numbers"; }
  std::vector<std::string> column_names() const override { return {"i"}; }
  Types types() const override { return {LogicalTypeId::BIGINT}; }
  uint64_t bytes() const override { return 1U << 30U; }
  bool is_filtered() const override { return false; }
  std::optional<size_t> most_splits() const override { return std::nullopt; }
  std::string format() const override { return "task_numbers"; }
  std::string encode_shared() const override { return {}; }
  std::string encode_split(size_t task, size_t) const override { return std::to_string(task); }
  OwnedOperator lower(ClientContext&, idx_t table_index, std::shared_ptr<Meter>) const override {
    duckdb::vector<OwnedExpression> number;
    number.push_back(constant(Value::BIGINT(task_))->Copy());
    auto row = make_uniq<duckdb::LogicalProjection>(table_index, std::move(number));
    row->AddChild(make_uniq<duckdb::LogicalDummyScan>(table_index + 1000));
    return row;
  }

 private:
  int64_t task_;
};

Plan use_task_numbers(const Plan& plan, const Snapshot& /*snapshot*/) {
  return transform_up(plan, [](const Plan& node) {
    const auto* table = scanned<Table>(*node);
    if (!table || table->urls() != std::vector<std::string>{"tasks"}) return node;
    return make_node(Scan{std::make_shared<TaskNumbers>(0), true}, {});
  });
}

}  // namespace

SCOTER_PLUGIN(plugin) {
  plugin.add_table(
      "numbers",
      {.options = {{"splits", LogicalTypeId::BIGINT},
                   {"seconds", LogicalTypeId::BIGINT},
                   {"memory", LogicalTypeId::UBIGINT},
                   {"lies", LogicalTypeId::BOOLEAN}},
       .secret_fields = {"key"},
       .open =
           [](const Location& location, const TaskContext&) {
             std::string first = "i";
             std::ifstream(location.name + ".first") >> first;
             return std::make_shared<Numbers>(option<int64_t>(location, "splits", 6), first);
           },
       .read = [](const auto&... all) { return std::make_unique<NumberReader>(all...); }});
  plugin.add_sink(
      "lines", {.options = {{"prefix", LogicalTypeId::VARCHAR}},
                .secret_fields = {"key"},
                .open = [](const WriteTarget& target) { return std::make_shared<Lines>(target); },
                .write = [](const auto&... all) { return std::make_unique<LineWriter>(all...); }});
  plugin.add_format("task_numbers", [](std::string_view, std::string_view split) {
    return std::make_shared<TaskNumbers>(std::stoll(std::string(split)));
  });
  plugin.rules().insert_before("broadcast_join", "use_task_numbers", use_task_numbers);
}
