#include "sources/files/parquet/flat_column.hpp"

namespace scoter {
namespace {

using duckdb::FlatVector;
using VectorOfNumbers = std::array<uint32_t, STANDARD_VECTOR_SIZE + kPadding>;

// A product with it has the low bits of a word's eight bytes in its top byte.
constexpr uint64_t kBytesToBits = 0x0102'0408'1020'4080;

// Only a derived class may name what converts a page.
struct Converter : duckdb::ColumnReader {
  static void convert(ColumnReader& reader, const ColumnPage& page, uint32_t first,
                      Vector& entries) {
    using Plain = void (ColumnReader::*)(PageBuffer&, uint8_t*, idx_t, idx_t, Vector&);
    (*page.buffer)->ptr = const_cast<uint8_t*>(page.bytes.data());
    (*page.buffer)->len = page.bytes.size();
    (reader.*&Converter::ResetPage)();
    (reader.*static_cast<Plain>(&Converter::Plain))(*page.buffer, nullptr, page.count, first,
                                                    entries);
  }
};

template <size_t Size>
void gather_as(const uint8_t* __restrict entries, Places numbers, uint8_t* __restrict values) {
  for (size_t i = 0; i < numbers.size(); ++i)
    std::memcpy(values + (i * Size), entries + (numbers[i] * Size), Size);
}

constexpr std::array kGathers{&gather_as<1>, &gather_as<2>, &gather_as<4>, &gather_as<8>,
                              &gather_as<16>};

}  // namespace

void FlatColumn::decode(std::span<ColumnPage> pages, uint32_t rows, duckdb::ColumnReader& reader) {
  using Kind = ColumnPage::Kind;
  numbers_.clear();
  presence_.reset(rows);
  null_entry_ = 0;
  for (ColumnPage& page : pages) {
    if (page.kind == Kind::unwanted || (page.kind != Kind::dictionary && reader.MaxDefine() == 0)) {
      presence_.add_present(page.count);
    } else if (page.kind != Kind::dictionary) {
      if (!page.levels)
        page.levels = take_bytes(page.bytes, load<uint32_t>(take_bytes(page.bytes, 4).data()));
      page.count = presence_.add_levels(*page.levels, page.count);
    }
    if (page.kind == Kind::coded) {
      expect(pages[0].kind == Kind::dictionary);
      if (page.count > 0) numbers_.add_coded(page.bytes, page.count, pages[0].count);
      continue;
    }
    if (page.kind != Kind::dictionary)
      numbers_.add_sequence(null_entry_, page.kind == Kind::plain ? 1 : 0, page.count);
    if (page.kind != Kind::unwanted) null_entry_ += page.count;
  }
  // The NULLs after the last value look there.
  numbers_.add_sequence(null_entry_, 0, 1);
  presence_.finish();

  entries_ = duckdb::DictionaryVector::CreateReusableDictionary(reader.Type(), null_entry_ + 1);
  Vector& entries = entries_->data;
  uint32_t next = 0;
  for (const ColumnPage& page : pages) {
    if (page.kind != Kind::dictionary && page.kind != Kind::plain) continue;
    Converter::convert(reader, page, std::exchange(next, next + page.count), entries);
  }
  expect(FlatVector::Validity(entries).AllValid());
  const size_t size = duckdb::GetTypeIdSize(reader.Type().InternalType());
  std::memset(FlatVector::GetData(entries) + (null_entry_ * size), 0, size);
  if (presence_.has_nulls()) FlatVector::SetNull(entries, null_entry_, true);
  entries_->size = entry_count();
}

void FlatColumn::find_entries(Places rows, uint32_t* __restrict numbers) const {
  const bool are_all = has_no_gaps(rows);
  if (!presence_.has_nulls()) {
    are_all ? numbers_.read(rows[0], {numbers, rows.size()}) : numbers_.pick(rows, numbers);
    return;
  }
  const auto or_null = [null = null_entry_](uint32_t number, uint32_t is_present) {
    return null ^ ((number ^ null) & (0 - is_present));
  };
  VectorOfNumbers values;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  if (are_all) {
    const uint32_t first = presence_.values_before(rows[0]);
    numbers_.read(first, std::span(values).first(presence_.values_before(rows.back()) - first + 1));
    presence_.spread(rows[0], values.data(), null_entry_, {numbers, rows.size()});
    return;
  }
  for (size_t i = 0; i < rows.size(); ++i) values[i] = presence_.values_before(rows[i]);
  numbers_.pick(std::span(values).first(rows.size()), numbers);
  for (size_t i = 0; i < rows.size(); ++i) numbers[i] = or_null(numbers[i], presence_.has(rows[i]));
}

void FlatColumn::copy(Places rows, Vector& values) const {
  VectorOfNumbers room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  find_entries(rows, room.data());
  const Places numbers(room.data(), rows.size());
  const auto type = values.GetType().InternalType();
  kGathers.at(static_cast<size_t>(std::countr_zero(duckdb::GetTypeIdSize(type))))(
      FlatVector::GetData(entries_->data), numbers, FlatVector::GetData(values));
  if (type == duckdb::PhysicalType::VARCHAR)
    duckdb::StringVector::AddHeapReference(values, entries_->data);
  if (!presence_.has_nulls() || std::ranges::count(numbers, null_entry_) == 0) return;
  auto& validity = FlatVector::Validity(values);
  validity.Initialize(STANDARD_VECTOR_SIZE);
  constexpr size_t kBits = duckdb::ValidityMask::BITS_PER_VALUE;
  for (size_t first = 0; first < numbers.size(); first += kBits) {
    std::array<uint8_t, kBits> are_null{};
    const auto own = numbers.subspan(first, std::min(kBits, numbers.size() - first));
    std::ranges::transform(own, are_null.begin(),
                           [null = null_entry_](uint32_t number) { return number == null; });
    uint64_t nulls = 0;
    for (size_t i = 0; i < kBits; i += 8)
      nulls |= ((load<uint64_t>(&are_null[i]) * kBytesToBits) >> (kBits - 8)) << i;
    validity.GetData()[first / kBits] = ~nulls;
  }
}

// DuckDB computes a function once for each entry of a dictionary, but arithmetic is faster flat.
void FlatColumn::give(Places rows, size_t all_rows, Vector& values) const {
  if (values.GetType().IsNumeric() || size_t{2} * entry_count() > all_rows) {
    copy(rows, values);
    return;
  }
  duckdb::SelectionVector numbers(rows.size());
  find_entries(rows, numbers.data());
  values.Dictionary(entries_, numbers);
}

}  // namespace scoter
