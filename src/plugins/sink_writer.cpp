#include "plugins/sink_writer.hpp"

#include "base/archive.hpp"
#include "plugins/locations.hpp"

namespace scoter {
namespace {

class WritingProcessor final : public Processor {
 public:
  WritingProcessor(std::shared_ptr<const SinkType> type, const Custom& node)
      : type_(std::move(type)),
        name_(node.secret_type),
        target_(decode<WriteTarget>(node.arguments)) {}

  void begin(const TaskContext& task) override {
    task_ = std::make_unique<TaskContext>(task);
    target_.location.secret = enter_location(task.client(), name_, target_.location.name);
  }

  bool process(DataChunk& input, DataChunk& /*output*/) override {
    if (input.size() == 0) return false;
    if (!writer_) writer_ = type_->write(target_, *task_);
    if (!writer_) throw duckdb::InvalidInputException("The sink '%s' gave no writer", name_);
    rows_ += static_cast<int64_t>(input.size());
    writer_->write(input);
    return false;
  }

  bool finish(DataChunk& output) override {
    if (!writer_) return false;
    output.SetValue(0, 0, Value::BIGINT(rows_));
    output.SetValue(1, 0, Value::BLOB_RAW(std::exchange(writer_, nullptr)->finish()));
    output.SetCardinality(1);
    return false;
  }

 private:
  std::shared_ptr<const SinkType> type_;
  std::string name_;
  WriteTarget target_;
  std::unique_ptr<TaskContext> task_;
  std::unique_ptr<SinkWriter> writer_;
  int64_t rows_ = 0;
};

}  // namespace

std::string name_of_writer(const std::string& sink) { return "write " + sink; }

Custom writer_node(const std::string& sink, WriteTarget target) {
  target.location.secret.clear();
  return {.name = name_of_writer(sink),
          .arguments = encode(target),
          .types = {LogicalTypeId::BIGINT, LogicalTypeId::BLOB},
          .url = target.location.name,
          .secret_type = sink};
}

ProcessorFactory writer_factory(std::shared_ptr<const SinkType> type) {
  return [type = std::move(type)](const Custom& node, const Types&) {
    return std::make_unique<WritingProcessor>(type, node);
  };
}

}  // namespace scoter
