// Joins in the SQL of a source.
#include "federation/expressions.hpp"
#include "federation/spelling.hpp"
#include "federation/translator.hpp"

namespace scoter {
namespace {

// Beyond what fits its memory, PostgreSQL runs the subquery of an IN again for every row.
constexpr double kMostRowsInSubquery = 100'000;

bool equates(const Join::Condition& condition) {
  return condition.comparison == ExpressionType::COMPARE_EQUAL ||
         condition.comparison == ExpressionType::COMPARE_NOT_DISTINCT_FROM;
}

// Both sides as subqueries, which keeps their filters and constants on their side of an outer join.
struct Sides {
  Sides(const Select& left_input, const Select& right_input) {
    const size_t number = std::max(left_input.joins, right_input.joins) + 1;
    left = left_input.nested(std::format("l{}", number));
    right = right_input.nested(std::format("r{}", number));
    both = {.source = left.source,
            .columns = left.columns,
            .tables_joined = left.tables_joined + right.tables_joined,
            .depth = std::max(left.depth, right.depth),
            .joins = number};
    both.columns.insert(both.columns.end(), right.columns.begin(), right.columns.end());
  }

  std::string condition(const Join& join) const {
    std::vector<std::string> parts;
    for (const auto& own : join.conditions) {
      const Term& a = left.columns[own.left];
      const Term& b = right.columns[own.right];
      const bool is_null_safe = own.comparison == ExpressionType::COMPARE_NOT_DISTINCT_FROM;
      const auto has_index = [](const Term& term) {
        return term.use == SourceColumn::Use::index || term.exact().text == term.sql;
      };
      if (equates(own) && !both.source.dialect().limits().hashes_joins) {
        if (!has_index(a) && !has_index(b)) throw Unpushable("it would compare every pair of rows");
        parts.push_back(both.spell(is_null_safe ? "same key" : "=",
                                   {has_index(a) ? Sql{a.sql, a.type} : a.exact(),
                                    has_index(b) ? Sql{b.sql, b.type} : b.exact()},
                                   LogicalTypeId::BOOLEAN));
      }
      parts.push_back(is_null_safe
                          ? both.spell("same key", {a.exact(), b.exact()}, LogicalTypeId::BOOLEAN)
                          : compare(both, own.comparison, a, b));
    }
    if (join.predicate) parts.push_back(translate(*join.predicate, both).exact().text);
    return parts.empty() ? "1 = 1" : scoter::join(parts, " AND ");
  }

  Select joined(std::string_view how, const Join& join) const {
    Select select = both;
    select.from = std::format("{} {} {} ON {}", left.from, how, right.from, condition(join));
    return select;
  }

  Select left_only() const {
    Select select = both;
    select.from = left.from;
    select.columns = left.columns;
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
          read.return_type,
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
    columns.push_back({key.exact().text, key.type, key.label});
  }
  keys.groups = columns.size();
  keys.order.clear();
  keys.columns = std::move(columns);
  keys.columns.push_back({"count(*)", LogicalTypeId::BIGINT});
  const Sides sides(left, keys);
  Select select = sides.joined(keeps_matches ? "JOIN" : "LEFT JOIN", join);
  if (!keeps_matches) select.where.push_back(select.columns.back().sql + " IS NULL");
  select.columns.resize(left.columns.size());
  return select;
}

Select filter_by_matches(const Join& join, bool keeps_matches, const Select& kept,
                         const Select& other) {
  if (!kept.source.dialect().limits().hashes_joins)
    return filter_by_join(join, keeps_matches, kept, other);
  const Sides sides(kept, other);
  Select select = sides.left_only();
  select.where.push_back(std::format("{}EXISTS (SELECT 1 FROM {} WHERE {})",
                                     keeps_matches ? "" : "NOT ", sides.right.from,
                                     sides.condition(join)));
  ++select.depth;
  return select;
}

Select mark(const Join& join, const Sides& sides, double right_rows) {
  if (join.predicate || join.conditions.size() != 1 ||
      join.conditions[0].comparison != ExpressionType::COMPARE_EQUAL ||
      right_rows > kMostRowsInSubquery) {
    throw Unpushable("it would run the subquery for every row");
  }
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
