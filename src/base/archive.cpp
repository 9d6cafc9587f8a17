#include "base/archive.hpp"

namespace scoter {
namespace {

uint64_t checksum_of(std::string_view bytes) { return duckdb::Hash(bytes.data(), bytes.size()); }

// Large Bytes start where any of DuckDB's values may, so that they can be read in place.
constexpr size_t kLeastInPlace = 4096;

size_t padding_before(size_t size, size_t position) {
  return size < kLeastInPlace ? 0 : -position % alignof(duckdb::hugeint_t);
}

}  // namespace

std::string serialize_with_duckdb(const std::function<void(duckdb::Serializer&)>& write) {
  duckdb::SerializationOptions options;
  options.serialization_compatibility = duckdb::SerializationCompatibility::Latest();
  duckdb::MemoryStream stream;
  duckdb::BinarySerializer serializer(stream, options);
  serializer.Begin();
  write(serializer);
  serializer.End();
  const std::string bytes(reinterpret_cast<const char*>(stream.GetData()), stream.GetPosition());
  return bytes + encode(checksum_of(bytes));
}

void deserialize_with_duckdb(std::string_view bytes, ClientContext* context,
                             const std::function<void(duckdb::Deserializer&)>& read) {
  // DuckDB's reader trusts its input, so damage must be caught before.
  const auto checksum = bytes.substr(bytes.size() - std::min(bytes.size(), sizeof(uint64_t)));
  bytes.remove_suffix(checksum.size());
  if (decode<uint64_t>(checksum) != checksum_of(bytes))
    throw duckdb::IOException("a message from the cluster is damaged");
  // MemoryStream takes a mutable pointer, and only reads through it here.
  auto* data = const_cast<duckdb::data_ptr_t>(duckdb::const_data_ptr_cast(bytes.data()));
  duckdb::MemoryStream stream(data, bytes.size());
  duckdb::BinaryDeserializer deserializer(stream);
  duckdb::bound_parameter_map_t parameters;
  deserializer.Set<duckdb::bound_parameter_map_t&>(parameters);
  if (context) deserializer.Set<ClientContext&>(*context);
  deserializer.Begin();
  read(deserializer);
  deserializer.End();
}

void Encoder::put(const void* bytes, size_t size) {
  bytes_.append(static_cast<const char*>(bytes), size);
}

void Encoder::write(const std::string& text) {
  write(text.size());
  bytes_ += text;
}

void Encoder::write(const Expr& expression) {
  write(expression != nullptr);
  if (expression) write(*expression);
}

void Encoder::write(const Statistics& statistics) {
  write(statistics != nullptr);
  if (!statistics) return;
  write(statistics->GetType());
  write(*statistics);
}

void Encoder::write(const Bytes& bytes) {
  const size_t size = bytes.view.size();
  write(size);
  bytes_.append(padding_before(size, in_parts_ + bytes_.size()), '\0');
  if (size < kLeastInPlace || !bytes.owner) {
    bytes_ += bytes.view;
    return;
  }
  in_parts_ += bytes_.size() + size;
  parts_.push_back(own_bytes(std::exchange(bytes_, {})));
  parts_.push_back(bytes);
}

std::string Encoder::take() {
  if (parts_.empty()) return std::move(bytes_);
  std::string all;
  all.reserve(in_parts_ + bytes_.size());
  for (const Bytes& part : take_parts()) all += part.view;
  return all;
}

std::vector<Bytes> Encoder::take_parts() {
  if (!bytes_.empty()) parts_.push_back(own_bytes(std::move(bytes_)));
  return std::move(parts_);
}

void Decoder::read(Bytes& bytes) {
  const auto size = read<size_t>();
  take(padding_before(size, size_ - bytes_.size()));
  bytes = owner_ ? Bytes{take(size), owner_} : own_bytes(std::string(take(size)));
}

size_t Decoder::read_index(size_t count) {
  const size_t index = read<uint8_t>();
  if (index >= count) throw duckdb::IOException("a message from the cluster is damaged");
  return index;
}

void Decoder::read(Expr& expression) {
  if (!read<bool>()) return;
  read_with_duckdb([&](auto& in) { expression = share(Expression::Deserialize(in)); });
}

void Decoder::read(Statistics& statistics) {
  if (!read<bool>()) return;
  const auto type = read<LogicalType>();
  read_with_duckdb([&](duckdb::Deserializer& in) {
    in.Set<const LogicalType&>(type);
    statistics = std::make_shared<duckdb::BaseStatistics>(duckdb::BaseStatistics::Deserialize(in));
  });
}

// Every element takes at least a byte, so no count can make a reader allocate more than it was
// sent.
size_t Decoder::read_count() {
  const auto count = read<size_t>();
  if (count > bytes_.size()) throw duckdb::IOException("a message from the cluster is cut short");
  return count;
}

std::string_view Decoder::take(size_t size) {
  if (size > bytes_.size()) throw duckdb::IOException("a message from the cluster is cut short");
  const auto taken = bytes_.substr(0, size);
  bytes_.remove_prefix(size);
  return taken;
}

void Decoder::read_with_duckdb(const std::function<void(duckdb::Deserializer&)>& read) {
  deserialize_with_duckdb(take(this->read<size_t>()), context_, read);
}

}  // namespace scoter
