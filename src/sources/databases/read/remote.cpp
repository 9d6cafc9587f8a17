#include "sources/databases/read/remote.hpp"

#include "base/digest.hpp"
#include "base/text.hpp"
#include "scoter/conditions.hpp"
#include "sources/databases/read/remote_operator.hpp"
#include "sources/databases/sql/searches.hpp"

namespace scoter {
namespace {

// Sources compute projections, sorts and limits gladly, so what they rejected lies below those.
Plan with_one_operator_less(const Plan& node) {
  if (node->as<Scan>()) return node;
  const bool is_innocent = node->as<Project>() || node->as<Sort>() || node->as<TopN>() ||
                           node->as<Limit>() || node->as<Shared>();
  auto inputs = node->inputs;
  for (auto& input : inputs)
    input = is_innocent ? with_one_operator_less(input) : push_subtrees(input);
  return with_inputs(node, std::move(inputs));
}

RemoteQuery query_of(const Select& select, std::function<Plan()> simpler) {
  RemoteQuery query{.source = select.source,
                    .sql = select.text(),
                    .tables = select.tables,
                    .simpler = std::move(simpler)};
  for (const Term& term : select.columns) {
    if (term.is_sent_as_text) query.sent_as_text.push_back(query.columns.size());
    query.columns.push_back({term.origin.empty() ? term.label : term.origin, term.type});
  }
  return query;
}

void add_day_bounds(ClientContext& context, Select& select, const Term& time,
                    ExpressionType comparison, const Value& day) {
  Select own = select;
  own.columns = {time};
  for (const Expr& bound : day_bounds(context, {time.type}, 0, comparison, day))
    add_condition(own, *bound);
  select.where = std::move(own.where);
}

void add_keys(ClientContext& context, Select& select, const KeyTest& test, const Keys& keys) {
  using enum ExpressionType;
  if (keys.values.empty()) {
    select.where.emplace_back("1 = 0");
    return;
  }
  const Term term = select.columns.at(test.column);
  const bool equates = test.comparison == COMPARE_EQUAL;
  const bool lists = equates && !keys.is_range && !test.by_day;
  if (lists) add_comparison(select, term, COMPARE_EQUAL, {keys.values.begin(), keys.values.end()});
  const auto bound = [&](ExpressionType comparison, const Value& key) {
    if (!lists && !test.by_day) add_comparison(select, term, comparison, {key});
    if (test.by_day || term.day_of)
      add_day_bounds(context, select, test.by_day ? term : *term.day_of, comparison, key);
  };
  const bool is_below =
      test.comparison == COMPARE_LESSTHAN || test.comparison == COMPARE_LESSTHANOREQUALTO;
  if (!is_below)
    bound(equates ? COMPARE_GREATERTHANOREQUALTO : test.comparison, *keys.values.begin());
  if (is_below || equates)
    bound(equates ? COMPARE_LESSTHANOREQUALTO : test.comparison, *keys.values.rbegin());
}

}  // namespace

RemoteQuery Remote::query() const {
  if (!replaced_) return query_of(select_, nullptr);
  return query_of(select_, [replaced = replaced_] {
    return transform_up(with_one_operator_less(replaced), [](const Plan& node) {
      return node->as<Shared>() ? node->inputs[0] : node;
    });
  });
}

RemoteQuery Remote::query_for(ClientContext& context, const std::vector<Keys>& keys) const {
  Select select = select_.filterable();
  const size_t conditions = select.where.size();
  const auto fits = [&](const KeyTest& test, const Keys& own) {
    try {
      Select fewer = select;
      add_keys(context, fewer, test, own);
      fewer.check_limits();
      select = std::move(fewer);
      return true;
    } catch (const Unpushable&) {
      return false;  // the join still drops the other rows
    }
  };
  for (size_t i = 0; i < tests_.size(); ++i) {
    if (!fits(tests_[i], keys[i]) && !keys[i].is_range) fits(tests_[i], {keys[i].values, true});
  }
  if (select.where.size() == conditions) return query();
  return query_of(select, [whole = std::make_shared<Remote>(select_, replaced_)] {
    return make_node(Scan{whole}, {});
  });
}

std::string Remote::details() const {
  return select_.text() + join(tests_, "", [&](const KeyTest& test) {
           const std::string& label = select_.columns[test.column].label;
           const std::string subject = test.by_day ? "the date of " + label : label;
           if (test.comparison == ExpressionType::COMPARE_EQUAL)
             return std::format("\nwith only those values of {} that its input has", subject);
           return std::format("\nwith only {} {} a value of its input", subject,
                              duckdb::ExpressionTypeToOperator(test.comparison));
         });
}

std::vector<std::string> Remote::column_names() const {
  const auto labels = std::views::transform(select_.columns, &Term::label);
  return {labels.begin(), labels.end()};
}

Types Remote::types() const { return types_of(select_.columns); }

std::string Remote::identity() const {
  return digest_of(select_.source.pool->source().describe() + "\n" + details());
}

size_t Remote::most_in_a_union() const {
  const auto limits = select_.source.dialect().limits();
  const size_t bytes = 2 * select_.text().size();  // a union adds to each branch
  return std::min(limits.union_terms, limits.bytes / bytes);
}

std::shared_ptr<const Table> Remote::with_keys(const KeyTest& test) const {
  if (!select_.computes() || select_.columns[test.column].use == SourceColumn::Use::read)
    return nullptr;
  auto tests = tests_;
  tests.push_back(test);
  return std::make_shared<Remote>(select_, replaced_, std::move(tests));
}

std::string Remote::encode_shared() const {
  throw duckdb::InvalidInputException("only the head can read %s", describe());
}

OwnedOperator Remote::lower(ClientContext& context, idx_t table_index,
                            std::shared_ptr<Meter> meter) const {
  return read_operator(context,
                       {.query = query(),
                        .keyed = tests_.empty() ? nullptr : shared_from_this(),
                        .is_sorted = is_sorted(),
                        .meter = std::move(meter)},
                       table_index);
}

std::shared_ptr<const Remote> remote_of(const Node& node) {
  const auto* scan = node.as<Scan>();
  return scan ? std::dynamic_pointer_cast<const Remote>(scan->table) : nullptr;
}

Plan remote_scan(Select select, const Plan& replaced) {
  std::string reason = why_on_the_head(select.table.get());
  return make_node(Scan{std::make_shared<Remote>(std::move(select), replaced)}, {}, replaced->rows,
                   std::move(reason));
}

std::string why_on_the_head(const SourceTable* table) {
  return table && !table->why_no_ranges.empty() ? table->why_no_ranges
                                                : "one connection reads a source's statement";
}

uint64_t splittable_bytes(const SourceTable& table) {
  constexpr uint64_t kPageBytes = 8192;
  return table.pages * kPageBytes;
}

}  // namespace scoter
