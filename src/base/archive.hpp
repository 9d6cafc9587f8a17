// The wire form of plain values. A struct is its fields in order, so adding a field needs no change
// here. DuckDB's objects keep DuckDB's own serialization, which can't do for the rest: it needs a
// line for each field, and trusts the lengths in its input.
#pragma once

#include <boost/pfr/core.hpp>

#include "base/bytes.hpp"
#include "scoter/expression.hpp"

namespace scoter {

/// The bytes that `write` gives a DuckDB serializer.
std::string serialize_with_duckdb(const std::function<void(duckdb::Serializer&)>& write);

/// Lets `read` take those bytes. Expressions need a `context` to find their functions.
void deserialize_with_duckdb(std::string_view bytes, ClientContext* context,
                             const std::function<void(duckdb::Deserializer&)>& read);

using Statistics = std::shared_ptr<const duckdb::BaseStatistics>;

template <class T>
concept DuckDbObject =
    requires(const T& object, duckdb::Serializer& out) { object.Serialize(out); };

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

class Encoder {
 public:
  void write(const std::string& text);
  void write(const Expr& expression);
  void write(const Statistics& statistics);
  void write(const Bytes& bytes);

  template <class... T>
  void write(const std::variant<T...>& choice) {
    write(static_cast<uint8_t>(choice.index()));
    std::visit([this](const auto& chosen) { this->write(chosen); }, choice);
  }

  template <class Key, class Mapped>
  void write(const std::pair<Key, Mapped>& entry) {
    write(entry.first);
    write(entry.second);
  }

  template <class T>
  void write(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      put(&value, sizeof value);
    } else if constexpr (DuckDbObject<T>) {
      write(serialize_with_duckdb([&](auto& out) { value.Serialize(out); }));
    } else if constexpr (Optional<T>) {
      write(value.has_value());
      if (value) write(*value);
    } else if constexpr (std::ranges::range<T>) {
      write(value.size());
      for (const typename T::value_type& element : value) write(element);
    } else {
      boost::pfr::for_each_field(value, [this](const auto& field) { this->write(field); });
    }
  }

  std::string take();
  /// The same bytes in several parts, which refer to large Bytes in place of a copy.
  std::vector<Bytes> take_parts();

 private:
  void put(const void* bytes, size_t size);

  std::vector<Bytes> parts_;
  size_t in_parts_ = 0;
  std::string bytes_;  // that follow those
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes, ClientContext* context = nullptr)
      : bytes_(bytes), size_(bytes.size()), context_(context) {}
  /// The Bytes that it reads refer to `message`, in place of a copy.
  explicit Decoder(Bytes message)
      : bytes_(message.view), size_(bytes_.size()), owner_(std::move(message.owner)) {}

  template <class T>
  T read() {
    auto value = T();  // NOLINT(bugprone-invalid-enum-default-initialization): overwritten
    read(value);
    return value;
  }

  size_t read_count();

  void read(bool& flag) { flag = read<uint8_t>() != 0; }
  void read(std::string& text) { text = take(read<size_t>()); }
  void read(Expr& expression);
  void read(Statistics& statistics);
  void read(Bytes& bytes);

  template <class... T>
  void read(std::variant<T...>& choice) {
    const size_t chosen = read_index(sizeof...(T));
    size_t index = 0;
    ((index++ == chosen ? read(choice.template emplace<T>()) : void()), ...);
  }

  template <class T>
  void read(T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      std::memcpy(&value, take(sizeof value).data(), sizeof value);
    } else if constexpr (DuckDbObject<T>) {
      read_with_duckdb([&](auto& in) { value = T::Deserialize(in); });
    } else if constexpr (Optional<T>) {
      if (read<bool>()) value = read<typename T::value_type>();
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (auto left = read_count(); left > 0; --left) read(value[read<typename T::key_type>()]);
    } else if constexpr (std::ranges::range<T>) {
      for (auto left = read_count(); left > 0; --left) {
        value.insert(value.end(), read<typename T::value_type>());
      }
    } else {
      boost::pfr::for_each_field(value, [this](auto& field) { this->read(field); });
    }
  }

 private:
  size_t read_index(size_t count);
  std::string_view take(size_t size);
  void read_with_duckdb(const std::function<void(duckdb::Deserializer&)>& read);

  std::string_view bytes_;
  size_t size_;
  ClientContext* context_ = nullptr;
  std::shared_ptr<const void> owner_;
};

template <class... T>
std::string encode(const T&... values) {
  Encoder encoder;
  (encoder.write(values), ...);
  return encoder.take();
}

template <class T>
T decode(std::string_view bytes, ClientContext* context = nullptr) {
  return Decoder(bytes, context).read<T>();
}

}  // namespace scoter
