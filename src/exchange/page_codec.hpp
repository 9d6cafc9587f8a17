// The bytes of a page. A chunk is its row count and then its vectors. A vector is its validity
// mask, if it has one, and then its values as they lie in memory; text is all lengths and then all
// bytes. Types aren't stored: both ends know them from the plan.
#pragma once

#include "exchange/page.hpp"

namespace scoter {

/// Appends a chunk whose vectors are flat at every level, as DataChunk::Append leaves them.
void encode_chunk(DataChunk& chunk, std::string& page);

/// Takes the first chunk off `page` into a freshly reset one. Its text keeps pointing into the
/// page.
void decode_chunk(Bytes& page, DataChunk& chunk);

}  // namespace scoter
