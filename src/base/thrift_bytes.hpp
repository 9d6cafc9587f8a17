#pragma once

#include <thrift/protocol/TCompactProtocol.h>

#include "scoter/duckdb.hpp"

namespace scoter {

/// Parquet's metadata in memory. DuckDB's library doesn't export Thrift's own buffer.
class ThriftBytes final : public duckdb_apache::thrift::transport::TTransport {
 public:
  explicit ThriftBytes(std::string_view to_read = {}) : unread(to_read) {}

  uint32_t read_virt(uint8_t* bytes, uint32_t most) override {
    const size_t count = unread.copy(duckdb::char_ptr_cast(bytes), most);
    unread.remove_prefix(count);
    return static_cast<uint32_t>(count);
  }
  void write_virt(const uint8_t* bytes, uint32_t count) override {
    written.append(duckdb::const_char_ptr_cast(bytes), count);
  }

  std::string_view unread;
  std::string written;
};

using ThriftProtocol = duckdb_apache::thrift::protocol::TCompactProtocolT<
    duckdb_apache::thrift::transport::TTransport>;

}  // namespace scoter
