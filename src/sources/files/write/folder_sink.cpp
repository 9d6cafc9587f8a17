#include "sources/files/write/folder_sink.hpp"

#include "sources/files/write/same_columns.hpp"

namespace scoter {
namespace {

using Returns = duckdb::CopyFunctionReturnType;

// A task without rows leaves a file that holds only the columns. One is enough, if all are so.
void drop_empty_files(std::vector<Sink::Row>& written, size_t count_column) {
  const auto is_empty = [&](const Sink::Row& row) {
    return row[count_column].GetValue<uint64_t>() == 0;
  };
  if (std::ranges::all_of(written, is_empty)) {
    written.resize(std::min<size_t>(written.size(), 1));
  } else {
    std::erase_if(written, is_empty);
  }
}

class FolderSink final : public Sink {
 public:
  FolderSink(FolderWrite write, std::unique_ptr<Folder> folder)
      : write_(std::move(write)), folder_(std::move(folder)) {}

  void begin(ClientContext& context) override { require_no_conflict(folder_->begin(context)); }

  void prepare(ClientContext& context, const std::vector<Row>& all) override {
    auto fragments = all;
    drop_empty_files(fragments, gives_statistics() ? 1 : 0);
    const Names old = folder_->list(context);
    require_no_conflict(old);
    Record change = plan_change(write_.naming, write_.mode,
                                name_files(context, write_.naming, staged_in(fragments)), old);
    result_ = result_for(std::move(fragments), change.arrivals);
    require_fit(context, change, old);
    folder_->prepare(context, std::move(change));
  }

  std::vector<Row> result(const std::vector<Row>&) const override { return result_; }

  void commit(ClientContext& context) override { folder_->commit(context); }
  void end() noexcept override { folder_->end(); }

 private:
  bool gives_statistics() const { return write_.returns == Returns::WRITTEN_FILE_STATISTICS; }

  void require_no_conflict(const Names& old) const {
    if (write_.mode != WriteMode::error || old.empty()) return;
    throw duckdb::IOException(
        "Directory \"%s\" is not empty! Enable OVERWRITE option to overwrite files", write_.path);
  }

  std::vector<std::string> staged_in(const std::vector<Row>& fragments) const {
    const std::string root = folder_->staging_root() + "/";
    std::vector<std::string> staged;
    const auto add = [&](const Value& file) {
      const std::string& path = duckdb::StringValue::Get(file);
      if (!path.starts_with(root + std::string(kStaging))) fail_to_see(path);
      staged.push_back(path.substr(root.size()));
    };
    for (const Row& fragment : fragments) {
      if (gives_statistics()) {
        add(fragment[0]);
      } else {
        std::ranges::for_each(duckdb::ListValue::GetChildren(fragment[1]), add);
      }
    }
    return staged;
  }

  std::vector<Row> result_for(std::vector<Row> fragments, const std::vector<Arrival>& files) const {
    duckdb::vector<Value> names;
    if (write_.returns != Returns::CHANGED_ROWS) {
      for (const Arrival& file : files) names.emplace_back(write_.path + "/" + file.name);
    }
    if (gives_statistics()) {
      for (size_t i = 0; i < fragments.size(); ++i) fragments[i][0] = names[i];
      return fragments;
    }
    int64_t rows = 0;
    for (const Row& attempt : fragments) rows += attempt[0].GetValue<int64_t>();
    if (write_.returns == Returns::CHANGED_ROWS) return {{Value::BIGINT(rows)}};
    return {{Value::BIGINT(rows), Value::LIST(LogicalTypeId::VARCHAR, std::move(names))}};
  }

  // Compares the first new file with the first old one that stays, which gives DuckDB its columns.
  void require_fit(ClientContext& context, const Record& change, Names kept) const {
    for (const auto& file : change.departures) kept.erase(file);
    for (const auto& file : change.arrivals) kept.erase(file.name);
    const auto old = std::ranges::find_if(kept, [&](const std::string& file) {
      return file.ends_with("." + write_.naming.extension);
    });
    if (old == kept.end() || change.arrivals.empty()) return;
    const Arrival& added = change.arrivals[0];
    if (write_.checks_layout) require_same_keys(write_.path, *old, added.name);
    if (write_.checks_types) {
      require_same_columns(context, write_.path + "/" + *old,
                           folder_->staging_root() + "/" + added.staged, write_.checks_layout);
    }
  }

  FolderWrite write_;
  std::unique_ptr<Folder> folder_;
  std::vector<Row> result_;
};

}  // namespace

std::shared_ptr<Sink> folder_sink(FolderWrite write, std::unique_ptr<Folder> folder) {
  return std::make_shared<FolderSink>(std::move(write), std::move(folder));
}

}  // namespace scoter
