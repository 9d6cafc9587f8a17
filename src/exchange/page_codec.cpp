#include "exchange/page_codec.hpp"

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

template <class T>
void put(std::string& page, const T& value) {
  page.append(reinterpret_cast<const char*>(&value), sizeof value);
}

char* extend(std::string& page, size_t bytes) {
  page.resize(page.size() + bytes);
  return page.data() + page.size() - bytes;
}

void encode_text(Vector& vector, idx_t count, std::string& page) {
  const auto& validity = FlatVector::Validity(vector);
  const auto* values = FlatVector::GetData<string_t>(vector);
  char* lengths = extend(page, count * sizeof(uint32_t));
  size_t total = 0;
  for (idx_t row = 0; row < count; ++row) {
    const auto length = static_cast<uint32_t>(validity.RowIsValid(row) ? values[row].GetSize() : 0);
    std::memcpy(lengths + (row * sizeof length), &length, sizeof length);
    total += length;
  }
  char* text = extend(page, total);
  for (idx_t row = 0; row < count; ++row) {
    if (validity.RowIsValid(row))
      text = std::copy_n(values[row].GetData(), values[row].GetSize(), text);
  }
}

void encode_vector(Vector& vector, idx_t count, std::string& page) {
  const auto& validity = FlatVector::Validity(vector);
  put(page, !validity.AllValid());
  if (!validity.AllValid()) {
    page.append(reinterpret_cast<const char*>(validity.GetData()),
                ValidityMask::ValidityMaskSize(count));
  }
  const auto& type = vector.GetType();
  switch (type.InternalType()) {
    case PhysicalType::VARCHAR:
      encode_text(vector, count, page);
      break;
    case PhysicalType::STRUCT:
      for (const auto& field : StructVector::GetEntries(vector)) encode_vector(*field, count, page);
      break;
    case PhysicalType::ARRAY:
      encode_vector(ArrayVector::GetEntry(vector), count * duckdb::ArrayType::GetSize(type), page);
      break;
    case PhysicalType::LIST: {
      const auto* lists = FlatVector::GetData<list_entry_t>(vector);
      put(page, ListVector::GetListSize(vector));
      for (idx_t row = 0; row < count; ++row) {
        put(page, validity.RowIsValid(row) ? lists[row] : list_entry_t(0, 0));
      }
      encode_vector(ListVector::GetEntry(vector), ListVector::GetListSize(vector), page);
      break;
    }
    default:
      page.append(reinterpret_cast<const char*>(FlatVector::GetData(vector)),
                  count * duckdb::GetTypeIdSize(type.InternalType()));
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

void decode_text(Bytes& page, Vector& vector, idx_t count) {
  const char* lengths = take(page, count * sizeof(uint32_t));
  auto* values = FlatVector::GetData<string_t>(vector);
  for (idx_t row = 0; row < count; ++row) {
    uint32_t length = 0;
    std::memcpy(&length, lengths + (row * sizeof length), sizeof length);
    values[row] = string_t(take(page, length), length);
  }
  duckdb::StringVector::AddBuffer(vector, duckdb::make_buffer<PageReference>(page.owner));
}

void decode_vector(Bytes& page, Vector& vector, idx_t count) {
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
      take_into(page, FlatVector::GetData(vector),
                count * duckdb::GetTypeIdSize(type.InternalType()));
  }
}

}  // namespace

void encode_chunk(DataChunk& chunk, std::string& page) {
  put(page, static_cast<uint32_t>(chunk.size()));
  for (auto& vector : chunk.data) encode_vector(vector, chunk.size(), page);
}

void decode_chunk(Bytes& page, DataChunk& chunk) {
  const auto count = take<uint32_t>(page);
  require(count > 0 && count <= STANDARD_VECTOR_SIZE);
  for (auto& vector : chunk.data) decode_vector(page, vector, count);
  chunk.SetCardinality(count);
}

}  // namespace scoter
