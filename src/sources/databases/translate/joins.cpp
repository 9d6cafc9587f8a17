// Joins in the SQL of a source.
#include "sources/databases/translate/joins.hpp"
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/sql/expressions.hpp"
#include "sources/databases/sql/searches.hpp"

namespace scoter {
namespace {

// Beyond what fits its memory, PostgreSQL runs the subquery of an IN again for every row.
constexpr double kMostRowsInSubquery = 100'000;

// Comparing every pair of rows is as good as any other way for so few.
bool has_few_pairs(const Select& left, const Select& right) {
  constexpr double kFewPairs = 1e6;
  constexpr double kFewRows = 4;
  return left.most_rows * right.most_rows <= kFewPairs ||
         std::min(left.most_rows, right.most_rows) <= kFewRows;
}

bool equates(const Join::Condition& condition) {
  return condition.comparison == ExpressionType::COMPARE_EQUAL ||
         condition.comparison == ExpressionType::COMPARE_NOT_DISTINCT_FROM;
}

// Both sides as subqueries, which keeps their filters and constants on their side of an outer join.
struct Sides {
  Sides(const Select& left_input, const Select& right_input) {
    const size_t number = std::max(left_input.joins, right_input.joins) + 1;
    // MariaDB forgets a column's table when it moves a condition into a subquery.
    const auto side = [](const Select& input, const std::string& name) {
      return input.nested(name, name + "_");
    };
    left = side(left_input, std::format("l{}", number));
    right = side(right_input, std::format("r{}", number));
    both = {.source = left.source,
            .columns = left.columns,
            .tables = left.tables,
            .most_rows = std::max(1.0, left.most_rows) * std::max(1.0, right.most_rows),
            .tables_joined = left.tables_joined + right.tables_joined,
            .depth = std::max(left.depth, right.depth),
            .joins = number};
    both.columns.insert(both.columns.end(), right.columns.begin(), right.columns.end());
    both.add_input(right);
  }

  // Throws if the source could neither hash a side nor search one. It may search the left only if
  // it is free to choose their order.
  std::string condition(const Join& join, bool in_any_order) const {
    std::vector<std::string> parts;
    const auto add = [&](std::string part) {
      if (std::ranges::count(parts, part) == 0) parts.push_back(std::move(part));
    };
    bool is_quick = has_few_pairs(left, right);
    for (const auto& own : join.conditions) {
      const Term& a = left.columns[own.left];
      const Term& b = right.columns[own.right];
      if (!equates(own)) {
        add(compare(both, own.comparison, a, b));
        continue;
      }
      const bool is_null_safe =
          own.comparison != ExpressionType::COMPARE_EQUAL && a.nullable && b.nullable;
      const auto into_left = search_by(a, b, is_null_safe);
      const auto into_right = search_by(b, a, is_null_safe);
      if (into_left) add(*into_left);
      if (into_right) add(*into_right);
      add(is_null_safe ? both.spell("same key", {a.exact(), b.exact()}, LogicalTypeId::BOOLEAN)
                       : compare(both, ExpressionType::COMPARE_EQUAL, a, b));
      is_quick = is_quick || both.source.dialect().limits().hashes_joins || into_right ||
                 (in_any_order && into_left);
    }
    if (join.predicate) add(translate(*join.predicate, both).exact().text);
    if (!is_quick) throw Unpushable("it would compare every pair of rows");
    return parts.empty() ? "1 = 1" : scoter::join(parts, " AND ");
  }

  // A condition by which an index finds the rows whose `term` equals `other`.
  std::optional<std::string> search_by(const Term& term, const Term& other,
                                       bool is_null_safe) const {
    const auto limits = both.source.dialect().limits();
    // Computed text would bring its own collation, which the index doesn't have.
    const bool are_keys =
        term.stands_bare(true) && other.stands_bare(true) && (!term.is_text() || other.lookup);
    if (limits.hashes_joins && (are_keys || is_null_safe)) return std::nullopt;
    const bool gets_an_index = !limits.hashes_joins && limits.makes_indexes && !term.lookup;
    if (!term.is_indexed && !gets_an_index) return std::nullopt;
    if (!is_null_safe) return search(both, term, ExpressionType::COMPARE_EQUAL, {other.exact()});
    if (term.lookup || term.use < SourceColumn::Use::index) return std::nullopt;
    return both.spell("same key", {term.value(), other.exact()}, LogicalTypeId::BOOLEAN);
  }

  Select joined(std::string_view how, const Join& join) const {
    Select select = both;
    const bool is_inner = how == "JOIN";
    select.from =
        std::format("{} {} {} ON {}", left.from, how, right.from, condition(join, is_inner));
    const size_t kept = how == "LEFT JOIN" ? left.columns.size() : 0;
    for (Term& term : select.columns | std::views::drop(kept)) term.nullable |= !is_inner;
    return select;
  }

  Select left_only() const {
    Select select = both;
    select.from = left.from;
    select.columns = left.columns;
    select.most_rows = left.most_rows;
    return select;
  }

  Select left;
  Select right;
  Select both;
};

Join flipped(Join join, size_t left_width, size_t right_width) {
  for (auto& condition : join.conditions) {
    condition = {condition.right, condition.left,
                 duckdb::FlipComparisonExpression(condition.comparison)};
  }
  if (join.predicate) {
    join.predicate = share(replace_columns(*join.predicate, [&](const auto& read) {
      return make_uniq<duckdb::BoundReferenceExpression>(
          type_of(read),
          read.index < left_width ? read.index + right_width : read.index - left_width);
    }));
  }
  return join;
}

// Without a quick EXISTS: a join with the different keys of the right side, or with none of them.
Select filter_by_join(Join join, bool keeps_matches, const Select& left, const Select& right) {
  if (join.predicate || join.conditions.empty() || !std::ranges::all_of(join.conditions, equates)) {
    throw Unpushable("it would run the subquery for every row");
  }
  Select keys = right.opened();
  std::vector<Term> columns;
  for (auto& condition : join.conditions) {
    const Term& key = keys.columns[std::exchange(condition.right, columns.size())];
    columns.push_back(keys.key_of(key));
  }
  keys.groups = columns.size();
  keys.order.clear();
  keys.columns = std::move(columns);
  keys.columns.push_back({"count(*)", LogicalTypeId::BIGINT});
  const Sides sides(left, keys);
  Select select = sides.joined(keeps_matches ? "JOIN" : "LEFT JOIN", join);
  if (!keeps_matches) select.where.push_back(select.columns.back().sql + " IS NULL");
  select.columns.resize(left.columns.size());
  select.most_rows = left.most_rows;
  return select;
}

Select filter_by_matches(const Join& join, bool keeps_matches, const Select& kept,
                         const Select& other) {
  const Sides sides(kept, other);
  const auto is_indexed = [&](const Join::Condition& own) {
    return own.comparison == ExpressionType::COMPARE_EQUAL && other.columns[own.right].is_indexed;
  };
  if (!kept.source.dialect().limits().hashes_joins && !has_few_pairs(kept, other) &&
      !(other.table && std::ranges::any_of(join.conditions, is_indexed)))
    return filter_by_join(join, keeps_matches, kept, other);
  Select select = sides.left_only();
  select.where.push_back(std::format("{}EXISTS (SELECT 1 FROM {} WHERE {})",
                                     keeps_matches ? "" : "NOT ", sides.right.from,
                                     sides.condition(join, false)));
  ++select.depth;
  return select;
}

Select mark(const Join& join, const Sides& sides, double right_rows) {
  if (join.predicate || join.conditions.size() != 1 ||
      join.conditions[0].comparison != ExpressionType::COMPARE_EQUAL ||
      right_rows > kMostRowsInSubquery) {
    throw Unpushable("it would run the subquery for every row");
  }
  if (sides.right.columns[join.conditions[0].right].is_text() &&
      !sides.both.source.dialect().limits().indexes_text && !has_few_pairs(sides.left, sides.right))
    throw Unpushable("it would run the subquery for every row");
  Select select = sides.left_only();
  const auto test = std::format(
      "({} IN (SELECT {} FROM {}))", sides.left.columns[join.conditions[0].left].exact().text,
      sides.right.columns[join.conditions[0].right].exact().text, sides.right.from);
  select.columns.push_back(select.computed(test, LogicalTypeId::BOOLEAN, "mark"));
  ++select.depth;
  return select;
}

}  // namespace

Select join_selects(const Join& join, const Select& left, const Select& right, double right_rows) {
  if (join.form == Join::Form::as_of) throw Unpushable("it has no as-of join");
  const auto other_way = [&] { return flipped(join, left.columns.size(), right.columns.size()); };
  switch (join.type) {
    case JoinType::INNER:
      return Sides(left, right).joined("JOIN", join);
    case JoinType::LEFT:
      return Sides(left, right).joined("LEFT JOIN", join);
    case JoinType::RIGHT: {
      Select select = Sides(right, left).joined("LEFT JOIN", other_way());
      std::ranges::rotate(select.columns, select.columns.begin() + std::ssize(right.columns));
      return select;
    }
    case JoinType::OUTER:
      if (!left.source.dialect().limits().full_joins ||
          std::ranges::none_of(join.conditions, equates)) {
        throw Unpushable("it has no such full join");
      }
      return Sides(left, right).joined("FULL JOIN", join);
    case JoinType::SEMI:
    case JoinType::ANTI:
      return filter_by_matches(join, join.type == JoinType::SEMI, left, right);
    case JoinType::RIGHT_SEMI:
    case JoinType::RIGHT_ANTI:
      return filter_by_matches(other_way(), join.type == JoinType::RIGHT_SEMI, right, left);
    case JoinType::MARK:
      return mark(join, Sides(left, right), right_rows);
    default:
      throw Unpushable("it wouldn't fail as DuckDB does if a subquery gives several rows");
  }
}

}  // namespace scoter
