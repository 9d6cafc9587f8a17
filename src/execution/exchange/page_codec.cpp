#include "execution/exchange/page_codec.hpp"

#include <bit>

#include "base/short_copy.hpp"

namespace scoter {
namespace {

using duckdb::ArrayVector;
using duckdb::FlatVector;
using duckdb::list_entry_t;
using duckdb::ListVector;
using duckdb::PhysicalType;
using duckdb::string_t;
using duckdb::StructVector;
using duckdb::ValidityMask;

// Enough for any of DuckDB's types, and all that a block of its buffer manager has.
constexpr size_t kAlignment = alignof(duckdb::hugeint_t);

template <class T>
void put(std::string& page, const T& value) {
  page.append(reinterpret_cast<const char*>(&value), sizeof value);
}

char* extend(std::string& page, size_t bytes) {
  page.resize(page.size() + bytes);
  return page.data() + page.size() - bytes;
}

// Calls `use` with a zero of the unsigned type that has so many bytes. Gives whether there is one.
template <class Use>
bool with_width(size_t bytes, const Use& use) {
  switch (bytes) {
    case sizeof(uint8_t):
      use(uint8_t{});
      return true;
    case sizeof(uint16_t):
      use(uint16_t{});
      return true;
    case sizeof(uint32_t):
      use(uint32_t{});
      return true;
    case sizeof(uint64_t):
      use(uint64_t{});
      return true;
    default:
      return false;
  }
}

// Values are only bits here, so this is exact for any type. Gives whether it has saved anything.
template <class Wide>
bool put_narrow(std::string& page, std::span<Wide> values, const ValidityMask& validity) {
  if (!validity.AllValid()) {
    size_t valid = 0;
    while (valid + 1 < values.size() && !validity.RowIsValid(valid)) ++valid;
    for (size_t row = 0; row < values.size(); ++row) {
      if (!validity.RowIsValid(row)) values[row] = values[valid];
    }
  }
  // From the first value, so that signed numbers on both sides of zero lie close together.
  using Signed = std::make_signed_t<Wide>;
  Signed below = 0;
  Signed above = 0;
  for (const Wide value : values) {
    below = std::min(below, static_cast<Signed>(value - values[0]));
    above = std::max(above, static_cast<Signed>(value - values[0]));
  }
  const auto least = static_cast<Wide>(values[0] + static_cast<Wide>(below));
  const auto spread = static_cast<Wide>(static_cast<Wide>(above) - static_cast<Wide>(below));
  const size_t width = std::bit_ceil((static_cast<size_t>(std::bit_width(spread)) + 7) / 8);
  if (width >= sizeof(Wide)) return false;
  put(page, static_cast<uint8_t>(width));
  put(page, least);
  char* out = extend(page, width * values.size());
  return with_width(width, [&]<class Narrow>(Narrow) {
    for (size_t row = 0; row < values.size(); ++row) {
      const auto distance = static_cast<Narrow>(values[row] - least);
      std::memcpy(out + (row * sizeof distance), &distance, sizeof distance);
    }
  });
}

void put_values(std::string& page, void* values, size_t size, idx_t count,
                const ValidityMask& validity, bool is_compact) {
  bool is_put = false;
  if (is_compact && count > 0) {
    with_width(size, [&]<class Wide>(Wide) {
      is_put = put_narrow(page, std::span(static_cast<Wide*>(values), count), validity);
    });
  }
  if (is_put) return;
  put(page, uint8_t{0});
  const auto padding =
      static_cast<uint8_t>((kAlignment - ((page.size() + 1) % kAlignment)) % kAlignment);
  put(page, padding);
  page.append(padding, '\0');
  page.append(static_cast<const char*>(values), size * count);
}

void encode_text(Vector& vector, idx_t count, std::string& page, bool is_compact) {
  const auto& validity = FlatVector::Validity(vector);
  const auto* values = FlatVector::GetData<string_t>(vector);
  std::vector<uint32_t> lengths(count);
  size_t total = 0;
  for (idx_t row = 0; row < count; ++row) {
    if (validity.RowIsValid(row))
      total += lengths[row] = static_cast<uint32_t>(values[row].GetSize());
  }
  put_values(page, lengths.data(), sizeof(uint32_t), count, ValidityMask(), is_compact);
  char* text = extend(page, total);
  for (idx_t row = 0; row < count; ++row) {
    if (lengths[row] > 0) text = copy_bytes(text, values[row].GetData(), lengths[row]);
  }
}

void encode_vector(Vector& vector, idx_t count, std::string& page, bool is_compact) {
  const auto& validity = FlatVector::Validity(vector);
  put(page, !validity.AllValid());
  if (!validity.AllValid()) {
    page.append(reinterpret_cast<const char*>(validity.GetData()),
                ValidityMask::ValidityMaskSize(count));
  }
  const auto& type = vector.GetType();
  switch (type.InternalType()) {
    case PhysicalType::VARCHAR:
      encode_text(vector, count, page, is_compact);
      break;
    case PhysicalType::STRUCT:
      for (const auto& field : StructVector::GetEntries(vector))
        encode_vector(*field, count, page, is_compact);
      break;
    case PhysicalType::ARRAY:
      encode_vector(ArrayVector::GetEntry(vector), count * duckdb::ArrayType::GetSize(type), page,
                    is_compact);
      break;
    case PhysicalType::LIST: {
      const auto* lists = FlatVector::GetData<list_entry_t>(vector);
      put(page, ListVector::GetListSize(vector));
      for (idx_t row = 0; row < count; ++row) {
        put(page, validity.RowIsValid(row) ? lists[row] : list_entry_t(0, 0));
      }
      encode_vector(ListVector::GetEntry(vector), ListVector::GetListSize(vector), page,
                    is_compact);
      break;
    }
    default:
      put_values(page, FlatVector::GetData(vector), duckdb::GetTypeIdSize(type.InternalType()),
                 count, validity, is_compact);
  }
}

void require(bool sound) {
  if (!sound) throw duckdb::IOException("a page from the cluster is damaged");
}

const char* take(Bytes& page, size_t bytes) {
  require(bytes <= page.view.size());
  const char* taken = page.view.begin();
  page.view.remove_prefix(bytes);
  return taken;
}

void take_into(Bytes& page, void* target, size_t bytes) {
  if (bytes > 0) std::memcpy(target, take(page, bytes), bytes);
}

template <class T>
T take(Bytes& page) {
  T value;
  take_into(page, &value, sizeof value);
  return value;
}

class PageReference final : public duckdb::VectorBuffer {
 public:
  explicit PageReference(std::shared_ptr<const void> owner)
      : VectorBuffer(duckdb::VectorBufferType::OPAQUE_BUFFER), owner_(std::move(owner)) {}

 private:
  std::shared_ptr<const void> owner_;
};

// Gives where the values lie: in the page if it has them as they are, and otherwise in `room`.
const void* take_values(Bytes& page, void* room, size_t size, idx_t count) {
  const auto width = take<uint8_t>(page);
  if (width == 0) {
    take(page, take<uint8_t>(page));
    return take(page, size * count);
  }
  require(width < size);
  const auto widen = [&]<class Wide>(Wide) {
    const auto least = take<Wide>(page);
    const char* in = take(page, width * count);
    const bool is_known = with_width(width, [&]<class Narrow>(Narrow distance) {
      for (idx_t row = 0; row < count; ++row) {
        std::memcpy(&distance, in + (row * sizeof distance), sizeof distance);
        static_cast<Wide*>(room)[row] = static_cast<Wide>(least + distance);
      }
    });
    require(is_known);
  };
  require(with_width(size, widen));
  return room;
}

// An operator may append to a nested vector, so only a column itself can stay in the page.
void decode_values(Bytes& page, Vector& vector, idx_t count, bool is_column) {
  const size_t size = duckdb::GetTypeIdSize(vector.GetType().InternalType());
  auto* room = FlatVector::GetData(vector);
  const void* values = take_values(page, room, size, count);
  if (values == room || count == 0) return;
  if (!is_column || reinterpret_cast<uintptr_t>(values) % kAlignment != 0) {
    std::memcpy(room, values, size * count);
    return;
  }
  FlatVector::SetData(vector, static_cast<duckdb::data_ptr_t>(const_cast<void*>(values)));
  vector.SetAuxiliary(duckdb::make_buffer<PageReference>(page.owner));
}

// As DuckDB's constructor, which calls memcpy and then waits for its stores. It loads twelve bytes.
void set_text(string_t& value, const char* text, uint32_t length) {
  const auto first_bytes = [&]<class Word>(size_t from, Word word) {
    std::memcpy(&word, text + from, sizeof word);
    const size_t count = std::min<size_t>(length - std::min<size_t>(length, from), sizeof word);
    return count == sizeof word ? uint64_t{word} : word & ((uint64_t{1} << (8 * count)) - 1);
  };
  auto* bytes = duckdb::data_ptr_cast(&value);
  duckdb::Store<uint64_t>(length | (first_bytes(0, uint32_t{}) << 32U), bytes);
  duckdb::Store<uint64_t>(length <= string_t::INLINE_LENGTH
                              ? first_bytes(string_t::PREFIX_LENGTH, uint64_t{})
                              : reinterpret_cast<uint64_t>(text),
                          bytes + sizeof(uint64_t));
}

void decode_text(Bytes& page, Vector& vector, idx_t count) {
  std::vector<uint32_t> room(count);
  const auto* lengths =
      static_cast<const char*>(take_values(page, room.data(), sizeof(uint32_t), count));
  auto* values = FlatVector::GetData<string_t>(vector);
  for (idx_t row = 0; row < count; ++row) {
    uint32_t length = 0;
    std::memcpy(&length, lengths + (row * sizeof length), sizeof length);
    const bool has_room = page.view.size() >= string_t::INLINE_LENGTH;
    const char* text = take(page, length);
    if (has_room) {
      set_text(values[row], text, length);
    } else {
      values[row] = string_t(text, length);
    }
  }
  duckdb::StringVector::AddBuffer(vector, duckdb::make_buffer<PageReference>(page.owner));
}

void decode_vector(Bytes& page, Vector& vector, idx_t count, bool is_column = false) {
  if (take<uint8_t>(page) != 0) {
    auto& validity = FlatVector::Validity(vector);
    validity.Initialize(std::max(validity.Capacity(), count));
    take_into(page, validity.GetData(), ValidityMask::ValidityMaskSize(count));
  }
  const auto& type = vector.GetType();
  switch (type.InternalType()) {
    case PhysicalType::VARCHAR:
      decode_text(page, vector, count);
      break;
    case PhysicalType::STRUCT:
      for (const auto& field : StructVector::GetEntries(vector)) decode_vector(page, *field, count);
      break;
    case PhysicalType::ARRAY:
      decode_vector(page, ArrayVector::GetEntry(vector), count * duckdb::ArrayType::GetSize(type));
      break;
    case PhysicalType::LIST: {
      const auto elements = take<idx_t>(page);
      require(elements <= page.view.size());  // before anything is allocated for them
      const std::span lists(FlatVector::GetData<list_entry_t>(vector), count);
      take_into(page, lists.data(), lists.size_bytes());
      require(std::ranges::all_of(lists, [&](const list_entry_t& list) {
        return list.offset <= elements && list.length <= elements - list.offset;
      }));
      ListVector::Reserve(vector, elements);
      ListVector::SetListSize(vector, elements);
      decode_vector(page, ListVector::GetEntry(vector), elements);
      break;
    }
    default:
      decode_values(page, vector, count, is_column);
  }
}

}  // namespace

void encode_chunk(DataChunk& chunk, std::string& page, bool is_compact) {
  put(page, static_cast<uint32_t>(chunk.size()));
  for (auto& vector : chunk.data) encode_vector(vector, chunk.size(), page, is_compact);
}

idx_t rows_of_next_chunk(const Bytes& page) {
  Bytes rest{page.view};
  return rest.view.empty() ? 0 : take<uint32_t>(rest);
}

void decode_chunk(Bytes& page, DataChunk& chunk) {
  const auto count = take<uint32_t>(page);
  require(count > 0 && count <= STANDARD_VECTOR_SIZE);
  for (auto& vector : chunk.data) decode_vector(page, vector, count, /*is_column=*/true);
  chunk.SetCardinality(count);
}

}  // namespace scoter
