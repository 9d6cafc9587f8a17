#include "sources/files/parquet/column_filter.hpp"

#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>
#include <duckdb/planner/filter/selectivity_optional_filter.hpp>
#include <duckdb/storage/table/column_segment.hpp>

namespace scoter {
namespace {

using duckdb::TableFilterType;

template <class Use>
void in_vectors(size_t count, const Use& use) {
  for (size_t first = 0; first < count; first += STANDARD_VECTOR_SIZE)
    use(first, std::min<size_t>(STANDARD_VECTOR_SIZE, count - first));
}

template <class Passes>
uint32_t* keep_rows(Places rows, uint32_t* kept, Passes passes) {
  size_t count = 0;
  const size_t all = rows.size();
#pragma GCC unroll 4
  for (size_t i = 0; i < all; ++i) {
    const size_t step = passes(i);
    kept[count] = rows[i];
    count += step;
  }
  return kept + count;
}

}  // namespace

ColumnFilter::ColumnFilter(ClientContext& context, const duckdb::TableFilter& filter,
                           LogicalType type)
    : type_(std::move(type)) {
  add(context, filter, /*is_optional=*/false);
}

void ColumnFilter::add(ClientContext& context, const duckdb::TableFilter& filter,
                       bool is_optional) {
  if (filter.filter_type == TableFilterType::CONJUNCTION_AND) {
    for (const auto& part : filter.Cast<duckdb::ConjunctionAndFilter>().child_filters)
      add(context, *part, is_optional);
    return;
  }
  if (filter.filter_type == TableFilterType::OPTIONAL_FILTER) {
    if (const auto* of_join = dynamic_cast<const duckdb::SelectivityOptionalFilter*>(&filter))
      add(context, *of_join->child_filter, /*is_optional=*/true);
    return;
  }
  const Expression* condition = filter.filter_type == TableFilterType::EXPRESSION_FILTER
                                    ? filter.Cast<duckdb::ExpressionFilter>().expr.get()
                                    : nullptr;
  const KeySet* keys = condition ? KeySet::tested_by(*condition) : nullptr;
  is_optional_ &= is_optional || keys != nullptr;
  is_volatile_ |= condition != nullptr && condition->IsVolatile();
  if (const auto own = keys ? IntegerRange() : as_range(filter, type_)) {
    range_ = own->within(range_.value_or(IntegerRange()));
    if (keys) key_sets_.push_back(keys);
  } else {
    parts_.push_back({&filter, duckdb::TableFilterState::Initialize(context, filter)});
  }
}

double ColumnFilter::cost() const {
  constexpr double kOfNumber = 3;
  constexpr double kOfText = 15;
  return (range_ ? 1 : 0) +
         (static_cast<double>(parts_.size()) *
          (type_.InternalType() == duckdb::PhysicalType::VARCHAR ? kOfText : kOfNumber));
}

void ColumnFilter::test(Vector& values, std::span<uint8_t> passes) {
  const size_t count = passes.size();
  duckdb::SelectionVector left;
  idx_t left_count = count;
  if (range_) {
    std::array<int64_t, STANDARD_VECTOR_SIZE> numbers;  // NOLINT(*-pro-type-member-init)
    read_integers(values, std::span(numbers).first(count));
    const auto [least, most] = *range_;
    uint8_t* __restrict own = passes.data();
    for (size_t i = 0; i < count; ++i)
      own[i] =
          static_cast<uint8_t>((numbers[i] >= least ? 1U : 0U) & (numbers[i] <= most ? 1U : 0U));
    for (const KeySet* keys : key_sets_) keys->test(std::span(numbers).first(count), own);
    const auto& validity = duckdb::FlatVector::Validity(values);
    if (!validity.CheckAllValid(count)) {
      for (size_t i = 0; i < count; ++i)
        own[i] &= static_cast<uint8_t>(validity.RowIsValidUnsafe(i));
    }
    if (parts_.empty()) return;
    if (std::memchr(own, 0, count) != nullptr) {
      left.Initialize(count);
      left_count = 0;
      for (size_t i = 0; i < count; left_count += own[i++]) left.set_index(left_count, i);
    }
  }
  duckdb::UnifiedVectorFormat unified;
  values.ToUnifiedFormat(count, unified);
  for (const Part& part : parts_) {
    if (left_count == 0) break;
    duckdb::ColumnSegment::FilterSelection(left, values, unified, *part.filter, *part.state, count,
                                           left_count);
  }
  std::ranges::fill(passes, left_count == count ? 1 : 0);
  if (left_count == count) return;
  for (const duckdb::sel_t place : std::span(left.data(), left_count)) passes[place] = 1;
}

Places ColumnFilter::apply(const FlatColumn& column, Places rows, uint32_t* kept) {
  uint32_t* next = kept;
  if (column.entry_count() > rows.size() || is_volatile_) {
    std::array<uint8_t, STANDARD_VECTOR_SIZE> passes{};
    Vector values(type_);
    in_vectors(rows.size(), [&](size_t first, size_t count) {
      duckdb::FlatVector::Validity(values).Reset();
      column.copy(rows.subspan(first, count), values);
      test(values, std::span(passes).first(count));
      next = keep_rows(rows.subspan(first, count), next, [&](size_t i) { return passes[i]; });
    });
    return {kept, next};
  }
  std::vector<uint8_t> passes(column.entry_count());
  in_vectors(passes.size(), [&](size_t first, size_t count) {
    Vector values(column.entries(), first, first + count);
    test(values, std::span(passes).subspan(first, count));
  });
  if (std::memchr(passes.data(), 0, passes.size()) == nullptr) return rows;
  if (std::memchr(passes.data(), 1, passes.size()) == nullptr) return {};
  std::array<uint32_t, STANDARD_VECTOR_SIZE> numbers{};
  in_vectors(rows.size(), [&](size_t first, size_t count) {
    column.find_entries(rows.subspan(first, count), numbers.data());
    next = keep_rows(rows.subspan(first, count), next,
                     [own = passes.data(), &numbers](size_t i) { return own[numbers[i]]; });
  });
  return {kept, next};
}

}  // namespace scoter
