// Rows on their way into MySQL, as text that both LOAD DATA and INSERT take.
#include <absl/strings/escaping.h>
#include <mysqld_error.h>

#include <duckdb/common/exception/conversion_exception.hpp>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/mysql/client.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;

// An INSERT must fit the server's max_allowed_packet, which may be as low as 4 MB.
constexpr size_t kInsertBytes = size_t{1} << 20U;
constexpr size_t kLoadBytes = size_t{16} << 20U;

std::string duration_text(const SourceColumn& column, duckdb::interval_t span) {
  constexpr int kMostDays = 35;
  if (span.months != 0 || std::abs(span.days) > kMostDays)
    refuse_to_store(column.name, "MySQL's time has no months, and at most 838 hours");
  return duckdb::Interval::ToString({0, 0, duckdb::Interval::GetMicro(span)});
}

// In the form that the dialect has for its type.
void spell_values(const SourceColumn& column, Vector& values, Vector& texts, idx_t count) {
  using duckdb::VectorOperations;
  const Id id = values.GetType().id();
  if (id == Id::BLOB || id == Id::INTERVAL) {
    for (idx_t row = 0; row < count; ++row) {
      Value value = values.GetValue(row);
      if (!value.IsNull()) {
        value = id == Id::BLOB ? absl::BytesToHexString(duckdb::StringValue::Get(value))
                               : duration_text(column, duckdb::IntervalValue::Get(value));
      }
      texts.SetValue(row, value);
    }
  } else if (id == Id::TIMESTAMP_TZ) {
    Vector seconds(decimal(18, 6));
    seconds.Reinterpret(values);
    VectorOperations::DefaultCast(seconds, texts, count);
  } else if (id == Id::BOOLEAN || id == Id::FLOAT) {
    Vector wider(id == Id::FLOAT ? Id::DOUBLE : Id::INTEGER);
    VectorOperations::DefaultCast(values, wider, count);
    VectorOperations::DefaultCast(wider, texts, count);
  } else {
    VectorOperations::DefaultCast(values, texts, count);
  }
  texts.Flatten(count);
}

class Loader {
 public:
  Loader(const MySqlClient& client, std::string table, SourceColumns columns)
      : client_(client), table_(std::move(table)), columns_(std::move(columns)) {
    for (SourceColumn& column : columns_) {
      if (column.type.id() != Id::BLOB) continue;
      column.stored.write = [](const std::string& digits) { return "UNHEX(" + digits + ")"; };
    }
  }

  void add(DataChunk& chunk) {
    std::vector<Vector> texts;
    texts.reserve(columns_.size());
    for (size_t i = 0; i < columns_.size(); ++i)
      spell_values(columns_[i], chunk.data[i], texts.emplace_back(Id::VARCHAR), chunk.size());
    for (idx_t row = 0; row < chunk.size(); ++row) {
      if (!loads_) rows_ += count_ > 0 ? ",(" : "(";
      for (size_t i = 0; i < columns_.size(); ++i) {
        if (i > 0) rows_ += ',';
        add_value(columns_[i], texts[i], row);
      }
      rows_ += loads_ ? '\n' : ')';
      ++count_;
      if (rows_.size() >= (loads_ ? kLoadBytes : kInsertBytes)) flush();
      // For few rows, asking the server would cost more than it could save.
      if (!has_asked_ && chunk.size() > kFewRows) try_loads();
    }
  }

  void flush() {
    if (count_ == 0) return;
    try {
      loads_ ? load() : insert();
    } catch (const Rejection& rejection) {
      const std::string_view state = mysql_sqlstate(client_.handle());
      if (state.starts_with("42")) throw;
      refuse(mysql_errno(client_.handle()), rejection.what());
    }
    rows_.clear();
    count_ = 0;
  }

 private:
  static constexpr idx_t kFewRows = 100;

  // The server names the column of any bad value but a shape.
  [[noreturn]] void refuse(unsigned code, const std::string& message) const {
    constexpr unsigned kInvalidShape = 3037;  // MySQL's, which this library doesn't name
    std::vector<std::string> shapes;
    for (const SourceColumn& column : columns_) {
      if (has_shapes(column)) shapes.push_back(column.name);
    }
    if (!shapes.empty() && (code == ER_CANT_CREATE_GEOMETRY_OBJECT || code == kInvalidShape))
      refuse_to_store(join(shapes, R"(" or ")"), message);
    throw duckdb::ConversionException(message);
  }

  // Only after a first row: an INSERT refuses to leave out a column that has no default, where
  // MySQL's LOAD DATA makes up a value.
  void try_loads() {
    flush();
    has_asked_ = true;
    loads_ = client_.ask("SELECT @@local_infile + 0").at(0).at(0) == "1";
  }

  void add_value(const SourceColumn& column, Vector& texts, idx_t row) {
    if (duckdb::FlatVector::IsNull(texts, row)) {
      rows_ += loads_ ? "NULL" : stored_form(column, "NULL");
      return;
    }
    const auto& text = duckdb::FlatVector::GetData<duckdb::string_t>(texts)[row];
    if (column.type.IsTemporal() && std::memchr(text.GetData(), '(', text.GetSize()))
      refuse_to_store(column.name, "MySQL has no years before 1");
    const size_t start = rows_.size();
    rows_.resize(start + (2 * text.GetSize()) + 2, '\'');
    rows_.resize(start + 1 +
                 mysql_escape_string(&rows_[start + 1], text.GetData(), text.GetSize()));
    rows_ += '\'';
    if (!loads_ && column.stored.write)
      rows_.replace(start, rows_.size() - start, column.stored.write(rows_.substr(start)));
  }

  void insert() const {
    client_.execute(std::format("INSERT INTO {} ({}) VALUES {}", table_,
                                names_of(columns_, mysql_dialect(false)), rows_));
  }

  // It can't stop the upload, so it skips or changes bad rows, and only warns.
  void load() const {
    std::vector<std::string> targets;
    std::vector<std::string> computed;
    // All or none: beside a SET, MariaDB would number a row whose own number is 0.
    const bool computes = std::ranges::any_of(
        columns_, [](const SourceColumn& column) { return column.stored.write != nullptr; });
    for (const SourceColumn& column : columns_) {
      const std::string name = quoted(column.name, '`');
      targets.push_back(computes ? std::format("@scoter_{}", targets.size()) : name);
      if (computes) computed.push_back(name + " = " + stored_form(column, targets.back()));
    }
    client_.execute(
        std::format(R"(LOAD DATA LOCAL INFILE 'rows' INTO TABLE {} CHARACTER SET utf8mb4 )"
                    R"(FIELDS TERMINATED BY ',' ENCLOSED BY '\'' ({}){}{})",
                    table_, join(targets, ", "), computed.empty() ? "" : " SET ",
                    join(computed, ", ")),
        rows_);
    if (mysql_warning_count(client_.handle()) == 0 &&
        mysql_affected_rows(client_.handle()) == count_)
      return;
    const MySqlRows warnings = client_.ask("SHOW WARNINGS LIMIT 1");
    if (warnings.empty()) throw duckdb::IOException("the server has skipped or changed some rows");
    const auto code = static_cast<unsigned>(std::stoul(warnings[0][1]));
    if (is_mysql_constraint(code)) throw duckdb::ConstraintException(warnings[0][2]);
    refuse(code, warnings[0][2]);
  }

  const MySqlClient& client_;
  std::string table_;
  SourceColumns columns_;
  bool has_asked_ = false;
  bool loads_ = false;
  std::string rows_;
  uint64_t count_ = 0;
};

}  // namespace

uint64_t load_into_mysql(const MySqlClient& client, const std::string& table,
                         const SourceColumns& columns, const NextRows& next) {
  Loader loader(client, table, columns);
  uint64_t count = 0;
  while (const auto chunk = next()) {
    loader.add(*chunk);
    count += chunk->size();
  }
  loader.flush();
  return count;
}

}  // namespace scoter
