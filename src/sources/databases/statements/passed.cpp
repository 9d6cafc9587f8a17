#include "sources/databases/statements/passed.hpp"

#include <duckdb/main/attached_database.hpp>
#include <duckdb/parser/parser.hpp>

#include "base/background_call.hpp"
#include "base/timeout.hpp"
#include "sources/databases/catalog/catalog.hpp"
#include "sources/databases/catalog/schema.hpp"
#include "sources/databases/catalog/source_scan.hpp"
#include "sources/databases/connections/transactions.hpp"
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/read/remote_log.hpp"

namespace scoter {
namespace {

// The first words of statements.
constexpr std::array kAsking{"select", "with",    "values",   "table",
                             "show",   "explain", "describe", "desc"};
constexpr std::array kOnRows{"select", "with", "insert", "update", "delete", "merge", "replace"};
constexpr std::array kControlling{"begin", "start",     "commit",  "end",     "rollback",
                                  "abort", "savepoint", "release", "prepare", "xa"};

// MySQL's comments may also begin with #.
std::string first_word_of(std::string statement) {
  for (duckdb::StringUtil::LTrim(statement); statement.starts_with('#');
       duckdb::StringUtil::LTrim(statement))
    statement.erase(0, statement.find('\n'));
  for (const auto& token : duckdb::Parser::Tokenize(statement)) {
    if (statement[token.start] == '(' || statement[token.start] == ';') continue;
    const auto letters = std::views::take_while(std::string_view(statement).substr(token.start),
                                                duckdb::StringUtil::CharacterIsAlpha);
    std::string word;
    std::ranges::transform(letters, std::back_inserter(word), duckdb::StringUtil::CharacterToLower);
    return word;
  }
  return "";
}

struct Passed final : BoundToSource {
  using BoundToSource::BoundToSource;

  duckdb::unique_ptr<FunctionData> Copy() const override { return make_uniq<Passed>(*this); }
  bool Equals(const FunctionData& other) const override { return this == &other; }

  std::string statement;
  std::vector<Sql> columns;  // none for one that only counts rows
  bool changes = false;
  bool needs_no_transaction = false;  // as it may not run in one
};

duckdb::unique_ptr<Passed> examine(ClientContext& context, const std::string& name,
                                   const std::string& statement, bool is_said_to_change) {
  auto& catalog = duckdb::Catalog::GetCatalog(context, name);
  catalog.GetCatalogTransaction(context);  // which a server refuses to some
  const auto source = source_of(catalog);
  if (!source || !dynamic_cast<const WritingDialect*>(&source->dialect())) {
    throw duckdb::BinderException(
        "\"%s\" has none of the types scoter_postgres, scoter_mysql and scoter_sqlite", name);
  }
  const std::string word = first_word_of(statement);
  if (word.empty() || statement.find('\0') != std::string::npos)
    throw duckdb::BinderException("%s takes one statement, which begins with a word",
                                  kPassingFunction);
  if (std::ranges::count(kControlling, word) > 0) {
    throw duckdb::BinderException(
        "A source's transaction is part of DuckDB's. Run BEGIN, COMMIT and ROLLBACK there");
  }
  auto passed = make_uniq<Passed>(*source);
  passed->statement = statement;
  bool takes_any = false;
  try {
    SourceTransactions::look_up(context, *source, [&](SourceConnection& own) {
      auto& connection = dynamic_cast<WritingConnection&>(own);
      passed->columns = connection.describe(statement, word);
      takes_any = connection.defines_in_transactions();
    });
  } catch (const Rejection& rejection) {
    throw duckdb::BinderException(rejection.what());
  }
  passed->changes =
      is_said_to_change || passed->columns.empty() || std::ranges::count(kAsking, word) == 0;
  const bool is_on_rows = std::ranges::count(kOnRows, word) > 0;
  passed->needs_no_transaction =
      passed->changes && context.transaction.IsAutoCommit() && !is_on_rows;
  if (passed->changes && !is_on_rows && word != "call" && !takes_any &&
      !context.transaction.IsAutoCommit()) {
    throw duckdb::BinderException(
        "The source \"%s\" might commit with this statement, so it can't be part of a transaction",
        name);
  }
  return passed;
}

[[noreturn]] void refuse_to_copy() {
  throw duckdb::NotImplementedException(
      "A statement that changes a source runs only once, so it can't be part of a frame");
}

duckdb::unique_ptr<duckdb::FunctionData> bind_passed(ClientContext& context,
                                                     duckdb::TableFunctionBindInput& input,
                                                     Types& types,
                                                     duckdb::vector<std::string>& names) {
  if (input.inputs[0].IsNull() || input.inputs[1].IsNull())
    throw duckdb::BinderException("%s takes a source's name and a statement, not NULL",
                                  kPassingFunction);
  const auto said = input.named_parameters.find("writes");
  auto passed =
      examine(context, input.inputs[0].ToString(), input.inputs[1].ToString(),
              said != input.named_parameters.end() && said->second == Value::BOOLEAN(true));
  auto& catalog = duckdb::Catalog::GetCatalog(context, passed->source.name);
  if (passed->changes) {
    // A copy of the plan would run it again. A frame makes its copies without a binder.
    if (!input.binder) refuse_to_copy();
    input.table_function.serialize = [](auto&, auto, auto&) { refuse_to_copy(); };
    input.table_function.deserialize =
        [](auto&, auto&) -> duckdb::unique_ptr<duckdb::FunctionData> { refuse_to_copy(); };
    input.binder->GetStatementProperties().RegisterDBModify(
        catalog, context, duckdb::DatabaseModificationType::UPDATE_DATA);
    if (!passed->needs_no_transaction)
      SourceTransactions::of(context).expect_changes(passed->source);
  } else {
    if (input.binder) input.binder->GetStatementProperties().RegisterDBRead(catalog, context);
    SourceTransactions::of(context).expect(passed->source);
  }
  for (const auto& [name, type] : passed->columns.empty()
                                      ? std::vector<Sql>{{"Count", LogicalTypeId::BIGINT}}
                                      : passed->columns) {
    names.push_back(name.empty() ? "column" : name);
    types.push_back(type);
  }
  duckdb::QueryResult::DeduplicateColumns(names);
  return passed;
}

// The statement may set something on its connection, so that closes after it.
void run_passed(ClientContext& context, const Passed& passed, const Act& act) try {
  const Condition is_cancelled = interruption_of(context);
  if (passed.needs_no_transaction) {
    const auto place = passed.source.pool->enter(passed.source.name, is_cancelled);
    place->connect(is_cancelled);
    place->use(is_cancelled, act);
    place->disconnect();
    return;
  }
  auto& transactions = SourceTransactions::of(context);
  const auto claim = transactions.claim(passed.source);
  const auto transaction = transactions.begin(passed.source, is_cancelled);
  if (!passed.changes) {
    transaction->run(is_cancelled, act);
    return;
  }
  transaction->close_at_the_end();
  transaction->change(is_cancelled, [&](WritingConnection& source) {
    source.will_change(nullptr);
    act(source);
  });
} catch (const Rejection& rejection) {
  const bool hints =
      !passed.changes &&
      duckdb::StringUtil::Contains(duckdb::StringUtil::Lower(rejection.what()), "only transaction");
  throw duckdb::IOException(
      "%s%s", rejection.what(),
      hints ? ". For a query that changes something, add writes := true" : "");
}

struct PassedRows final : duckdb::GlobalTableFunctionState {
  std::optional<duckdb::ColumnDataCollection> rows;
  duckdb::ColumnDataScanState position;
};

// A table function can't step aside while it waits, so it must not hold a connection between calls.
void scan_passed(ClientContext& context, duckdb::TableFunctionInput& input, DataChunk& chunk) {
  auto& state = input.global_state->Cast<PassedRows>();
  const auto& passed = input.bind_data->Cast<Passed>();
  if (!state.rows) {
    auto& rows = state.rows.emplace(context, chunk.GetTypes());
    uint64_t changed = 0;
    within_timeout(context, [&] {
      run_passed(context, passed, [&](SourceConnection& source) {
        changed = dynamic_cast<WritingConnection&>(source).pass(
            passed.statement, passed.columns, [&](DataChunk& part) { rows.Append(part); });
      });
    });
    rows.InitializeScan(state.position);
    if (!passed.changes)
      RemoteLog::of(context)->add({passed.source.name, passed.statement, rows.Count()});
    if (passed.columns.empty()) {
      chunk.SetValue(0, 0, Value::BIGINT(static_cast<int64_t>(changed)));
      chunk.SetCardinality(1);
      return;
    }
  }
  state.rows->Scan(state.position, chunk);
}

}  // namespace

duckdb::TableFunction passed_statement() {
  duckdb::TableFunction function(
      kPassingFunction, {LogicalTypeId::VARCHAR, LogicalTypeId::VARCHAR}, scan_passed, bind_passed,
      [](auto&, auto&) -> duckdb::unique_ptr<duckdb::GlobalTableFunctionState> {
        return make_uniq<PassedRows>();
      });
  function.named_parameters["writes"] = LogicalTypeId::BOOLEAN;
  return function;
}

}  // namespace scoter
