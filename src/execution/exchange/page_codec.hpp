// The bytes of a page. A chunk is its row count and then its vectors. A vector is its validity
// mask, if it has one, and then its values; text is all lengths and then all bytes. Values lie as
// they do in memory, aligned, or as narrow distances from their least. Types aren't stored: both
// ends know them from the plan.
#pragma once

#include "execution/exchange/page.hpp"

namespace scoter {

/// Appends a chunk whose vectors are flat at every level, as DataChunk::Append leaves them.
void encode_chunk(DataChunk& chunk, std::string& page, bool is_compact = true);

/// The rows of the first chunk of `page`, or 0 if it has none.
idx_t rows_of_next_chunk(const Bytes& page);

/// Takes the first chunk off `page` into a freshly reset one. Its text, and values that are stored
/// as they are, keep pointing into the page.
void decode_chunk(Bytes& page, DataChunk& chunk);

}  // namespace scoter
