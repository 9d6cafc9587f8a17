// `FROM clicks('https://…')` reads a service that gives its rows in pages. Each page is a split.
//
//   GET /pages         the count of pages, and a guess at that of the rows
//   GET /7?since=100   the rows of page 7 from that time on, each as `visitor time price`
#include <duckdb/common/exception/http_exception.hpp>
#include <duckdb/common/http_util.hpp>
#include <sstream>

#include "parts.hpp"

namespace clicks {
namespace {

using namespace scoter;

constexpr size_t kTime = 1;
constexpr uint64_t kPageBytes = 4 << 20U;  // Parquet of this size takes as long as a request

// An HTTPException with a status of 429 or from 500 on makes Scoter try the task again.
std::istringstream get(const Location& service, const std::string& path, const TaskContext& task) {
  auto& http = duckdb::HTTPUtil::Get(*task.client().db);
  const std::string url = service.name + path;
  const auto parameters = http.InitializeParameters(task.client(), url);
  duckdb::HTTPHeaders headers;
  if (service.secret.contains("token"))
    headers.Insert("Authorization", "Bearer " + service.secret.at("token"));
  duckdb::GetRequestInfo request(url, headers, *parameters, nullptr, nullptr);
  const auto response = http.Request(request);
  if (response->status != duckdb::HTTPStatusCode::OK_200) {
    throw duckdb::HTTPException(*response, "The service answered %s with the status %d", path,
                                static_cast<int>(response->status));
  }
  return std::istringstream(response->body);
}

class Pages final : public Dataset {
 public:
  explicit Pages(std::istringstream answer) {
    if (!(answer >> pages_ >> rows_))
      throw duckdb::IOException("The service didn't count its pages");
  }

  std::vector<DatasetColumn> columns() const override {
    const LogicalType number = LogicalTypeId::BIGINT;
    return {{"visitor", number}, {"time", number}, {"price", number}};
  }
  Size size() const override { return {rows_, pages_ * kPageBytes}; }
  std::vector<std::string> splits(const ScanRequest& /*request*/) const override {
    std::vector<std::string> paths(pages_);
    for (size_t page = 0; page < pages_; ++page) paths[page] = std::format("/{}", page);
    return paths;
  }
  bool repeats() const override { return true; }

 private:
  uint64_t pages_ = 0;
  uint64_t rows_ = 0;
};

class Page final : public DatasetReader {
 public:
  Page(const Location& service, std::string path, const ScanRequest& request,
       const TaskContext& task)
      : columns_(request.columns) {
    for (size_t i = 0; i < request.filters.size() && !since_; ++i) {
      const auto& [column, comparison, values] = request.filters[i];
      if (column != kTime || comparison != ExpressionType::COMPARE_GREATERTHANOREQUALTO) continue;
      path += "?since=" + values[0].ToString();
      since_ = i;
    }
    rows_ = get(service, path, task);
  }

  bool applies(size_t filter) const override { return filter == since_; }

  void fetch(DataChunk& chunk) override {
    while (chunk.size() < chunk.GetCapacity() && !(rows_ >> std::ws).eof()) {
      std::array<int64_t, 3> row{};
      if (!(rows_ >> row[0] >> row[1] >> row[2])) throw duckdb::IOException("A page is damaged");
      for (size_t i = 0; i < columns_.size(); ++i)
        duckdb::FlatVector::GetData<int64_t>(chunk.data[i])[chunk.size()] = row.at(columns_[i]);
      chunk.SetCardinality(chunk.size() + 1);
    }
  }

 private:
  Columns columns_;
  std::optional<size_t> since_;  // the filter that the service applies
  std::istringstream rows_;
};

}  // namespace

scoter::TableType paged_table() {
  return {.secret_fields = {"token"},
          .open =
              [](const Location& service, const TaskContext& task) {
                return std::make_shared<Pages>(get(service, "/pages", task));
              },
          .read = [](const auto&... arguments) { return std::make_unique<Page>(arguments...); }};
}

}  // namespace clicks
