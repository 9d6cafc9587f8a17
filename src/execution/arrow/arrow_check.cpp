#include "execution/arrow/arrow_check.hpp"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/c/bridge.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "scoter/duckdb.hpp"

namespace scoter {
namespace {

using arrow::Status;
using arrow::Type;

constexpr int64_t kNanosecondsPerMicro = 1000;
constexpr int64_t kMillisecondsPerDay = 86'400'000;
constexpr const char* kNanoseconds = "it has nanoseconds, and DuckDB's type ends at microseconds";

template <class Wanted>
const Wanted& as(const auto& object) {
  return static_cast<const Wanted&>(object);
}

bool has_part(const arrow::DataType& type, bool (*test)(const arrow::DataType&)) {
  if (type.id() == Type::EXTENSION)
    return has_part(*as<arrow::ExtensionType>(type).storage_type(), test);
  if (type.id() == Type::DICTIONARY &&
      has_part(*as<arrow::DictionaryType>(type).value_type(), test))
    return true;
  return test(type) || std::ranges::any_of(type.fields(), [&](const auto& field) {
           return has_part(*field->type(), test);
         });
}

// DuckDB takes a union's codes for positions, and crashes or fails internally on the others.
bool is_misread(const arrow::DataType& type) {
  if (type.id() == Type::FIXED_SIZE_LIST)
    return has_part(type,
                    [](const arrow::DataType& part) { return part.id() == Type::DICTIONARY; });
  if (arrow::is_union(type.id())) {
    return !std::ranges::equal(as<arrow::UnionType>(type).type_codes(),
                               std::views::iota(0, type.num_fields()));
  }
  if (type.id() == Type::RUN_END_ENCODED) return type.field(0)->type()->id() == Type::INT64;
  if (type.id() == Type::DICTIONARY) {
    const arrow::Type::type values = as<arrow::DictionaryType>(type).value_type()->storage_id();
    return values == Type::STRUCT || values == Type::FIXED_SIZE_LIST;
  }
  if (type.id() == Type::HALF_FLOAT || type.id() == Type::DECIMAL256) return true;
  if (!arrow::is_decimal(type.id())) return false;
  const auto& decimal = as<arrow::DecimalType>(type);
  return decimal.scale() < 0 || decimal.scale() > decimal.precision();
}

// DuckDB reads these from their start, whichever rows it wants.
bool loses_offsets(const arrow::DataType& type) {
  return arrow::is_union(type.id()) || std::ranges::any_of(type.fields(), [](const auto& field) {
           return field->type()->id() == Type::DICTIONARY;
         });
}

bool may_change(const arrow::DataType& type) {
  if (type.id() == Type::TIMESTAMP)
    return as<arrow::TimestampType>(type).unit() == arrow::TimeUnit::NANO;
  if (type.id() == Type::DURATION)
    return as<arrow::DurationType>(type).unit() == arrow::TimeUnit::NANO;
  return type.id() == Type::INTERVAL_MONTH_DAY_NANO || type.id() == Type::DATE64;
}

template <class Array>
Status refuse_any(const arrow::Array& values, const char* reason, const auto& changes) {
  for (int64_t row = 0; row < values.length(); ++row) {
    if (values.IsNull(row) || !changes(as<Array>(values).Value(row))) continue;
    ARROW_ASSIGN_OR_RAISE(const auto value, values.GetScalar(row));
    return Status::Invalid("the value ", value->ToString(), " would change, because ", reason);
  }
  return Status::OK();
}

Status check(const arrow::Array& values);

template <class List>
Status check_elements(const arrow::Array& lists) {
  ARROW_ASSIGN_OR_RAISE(const auto elements, as<List>(lists).Flatten());
  return check(*elements);
}

Status check(const arrow::Array& values) {
  if (!has_part(*values.type(), may_change)) return Status::OK();
  const auto is_finer = [](int64_t count) { return count % kNanosecondsPerMicro != 0; };
  switch (values.type_id()) {
    case Type::TIMESTAMP:
      if (!as<arrow::TimestampType>(*values.type()).timezone().empty())
        return refuse_any<arrow::TimestampArray>(values, kNanoseconds, is_finer);
      return refuse_any<arrow::TimestampArray>(
          values, "DuckDB takes it for infinity",
          [](int64_t count) { return count == INT64_MAX || count <= -INT64_MAX; });
    case Type::DURATION:
      return refuse_any<arrow::DurationArray>(values, kNanoseconds, is_finer);
    case Type::INTERVAL_MONTH_DAY_NANO:
      return refuse_any<arrow::MonthDayNanoIntervalArray>(
          values, kNanoseconds, [&](auto interval) { return is_finer(interval.nanoseconds); });
    case Type::DATE64:
      return refuse_any<arrow::Date64Array>(values, "DuckDB's dates end earlier", [](int64_t time) {
        return std::abs(time / kMillisecondsPerDay) >= INT32_MAX;
      });
    case Type::LIST:
    case Type::MAP:
      return check_elements<arrow::ListArray>(values);
    case Type::LARGE_LIST:
      return check_elements<arrow::LargeListArray>(values);
    case Type::LIST_VIEW:
      return check_elements<arrow::ListViewArray>(values);
    case Type::LARGE_LIST_VIEW:
      return check_elements<arrow::LargeListViewArray>(values);
    case Type::FIXED_SIZE_LIST:
      return check_elements<arrow::FixedSizeListArray>(values);
    case Type::DICTIONARY:
      return check(*as<arrow::DictionaryArray>(values).dictionary());
    case Type::EXTENSION:
      return check(*as<arrow::ExtensionArray>(values).storage());
    case Type::STRUCT: {
      ARROW_ASSIGN_OR_RAISE(const auto fields, as<arrow::StructArray>(values).Flatten());
      for (const auto& field : fields) ARROW_RETURN_NOT_OK(check(*field));
      return Status::OK();
    }
    default:
      for (const auto& child : values.data()->child_data)
        ARROW_RETURN_NOT_OK(check(*arrow::MakeArray(child)));
      return Status::OK();
  }
}

class Checked final : public arrow::RecordBatchReader {
 public:
  explicit Checked(std::shared_ptr<arrow::RecordBatchReader> input) : input_(std::move(input)) {
    for (const auto& field : input_->schema()->fields()) {
      copies_ = copies_ || has_part(*field->type(), loses_offsets);
      if (!has_part(*field->type(), is_misread)) continue;
      throw duckdb::NotImplementedException(
          "DuckDB can't read the Arrow type %s of the column \"%s\"", field->type()->ToString(),
          field->name());
    }
  }

  std::shared_ptr<arrow::Schema> schema() const override { return input_->schema(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    if (!rest_ || rest_->num_rows() == 0) ARROW_RETURN_NOT_OK(read());
    if (!rest_ || !copies_) {
      *batch = std::exchange(rest_, nullptr);
      return Status::OK();
    }
    const int64_t rows = std::min<int64_t>(rest_->num_rows(), STANDARD_VECTOR_SIZE);
    arrow::ArrayVector columns;
    for (const auto& column : rest_->columns()) {
      ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), arrow::Concatenate({column->Slice(0, rows)}));
    }
    *batch = arrow::RecordBatch::Make(schema(), rows, std::move(columns));
    rest_ = rest_->Slice(rows);
    return Status::OK();
  }

 private:
  Status read() {
    ARROW_RETURN_NOT_OK(input_->ReadNext(&rest_));
    for (int column = 0; rest_ && column < rest_->num_columns(); ++column) {
      Status status = rest_->column(column)->ValidateFull();
      if (status.ok()) status = check(*rest_->column(column));
      if (!status.ok())
        return Status::Invalid("in the column \"", rest_->column_name(column),
                               "\": ", status.message());
    }
    return Status::OK();
  }

  std::shared_ptr<arrow::RecordBatchReader> input_;
  std::shared_ptr<arrow::RecordBatch> rest_;
  bool copies_ = false;  // whether DuckDB gets each chunk as arrays of its own
};

}  // namespace

ArrowArrayStream checked_for_duckdb(ArrowArrayStream stream) {
  const auto input = arrow::ImportRecordBatchReader(&stream);
  ArrowArrayStream checked{};
  const Status status =
      input.ok() ? arrow::ExportRecordBatchReader(std::make_shared<Checked>(*input), &checked)
                 : input.status();
  if (status.ok()) return checked;
  throw duckdb::InvalidInputException("The Arrow stream has no usable schema: %s",
                                      status.message());
}

}  // namespace scoter
