// A table of your own: `FROM name('location', option := value)`, which workers read in splits.
#pragma once

#include "scoter/expression.hpp"
#include "scoter/task_context.hpp"

namespace scoter {

/// A column of a dataset.
struct DatasetColumn {
  std::string name;
  LogicalType type;
  uint64_t distinct = 0;  // an estimate of its different values, or 0
};

/// A condition on one column, which compares as in DuckDB: text by its bytes, and NULL with
/// nothing.
struct ColumnTest {
  size_t column = 0;  // of the dataset
  /// One of the six from COMPARE_EQUAL to COMPARE_GREATERTHANOREQUALTO, with one value;
  /// COMPARE_IN, with any number; or OPERATOR_IS_NULL or OPERATOR_IS_NOT_NULL, with none.
  ExpressionType comparison = ExpressionType::COMPARE_EQUAL;
  std::vector<Value> values;  // of the column's type
};

/// What a query wants of a dataset.
struct ScanRequest {
  Columns columns;                  // in the order in which a reader gives them
  std::vector<ColumnTest> filters;  // rows that fail one aren't needed
  /// No more rows than these are needed, among those that pass all filters.
  std::optional<uint64_t> limit;
};

/// What the head knows of the rows at one location. Any thread may use it.
class Dataset {
 public:
  /// Estimates, which change only how fast a query is.
  struct Size {
    uint64_t rows = 0;
    /// By which tasks are counted. For a slow source, those of Parquet that takes as long to read.
    uint64_t bytes = 0;
  };

  virtual ~Dataset() = default;
  virtual std::vector<DatasetColumn> columns() const = 0;
  virtual Size size() const = 0;
  /// Pieces of about equal work, in the order of their rows. Each is any bytes, for its reader. It
  /// may leave out those in which no row passes the filters.
  virtual std::vector<std::string> splits(const ScanRequest& request) const = 0;
  /// Whether each read of a split gives the same rows in the same order. If not, a lost task takes
  /// those that have read its rows with it.
  virtual bool repeats() const { return false; }
};

/// Reads one split, on one thread at a time. A split may be read again, and twice at once.
class DatasetReader {
 public:
  virtual ~DatasetReader() = default;
  /// Whether all of its rows pass this one of the request's filters. Scoter applies the others.
  virtual bool applies(size_t /*filter*/) const { return false; }
  /// Fills an empty chunk with the next rows. It stays empty after the last.
  virtual void fetch(DataChunk& chunk) = 0;
};

/// How to read one kind of dataset.
struct TableType {
  std::map<std::string, LogicalType> options;
  /// With any, `CREATE SECRET (TYPE name, field 'text', …)` makes its secrets.
  std::vector<std::string> secret_fields;
  /// On the head, whenever a statement is bound.
  std::function<std::shared_ptr<const Dataset>(const Location&, const TaskContext&)> open;
  /// Wherever a split is read. The arguments outlive the reader.
  std::function<std::unique_ptr<DatasetReader>(const Location&, const std::string& split,
                                               const ScanRequest&, const TaskContext&)>
      read;
};

}  // namespace scoter
