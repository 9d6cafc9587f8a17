// A page starts with a count of rows. One that is compressed for the wire has a zero there, then
// its true size, and then LZ4.
#pragma once

#include "execution/exchange/page.hpp"
#include "plan/features.hpp"

namespace scoter {

/// Compresses the pages of one link for as long as that takes less time than it saves.
class Compressor {
 public:
  explicit Compressor(Compression when) : when_(when) {}

  bool pays() const {
    return link_seconds_.per_byte() * saved_.per_byte() > codec_seconds_.per_byte();
  }
  Bytes pack(Bytes page);
  /// Takes how long the link took for a message.
  void note_sent(size_t bytes, double seconds);

 private:
  // Sums that fade, so that they follow a change.
  struct Rate {
    double amount = 0;
    double bytes = 1;

    void add(double more, size_t for_bytes);
    double per_byte() const { return amount / bytes; }
  };

  Compression when_;
  Rate link_seconds_;
  Rate codec_seconds_{1e-9};  // guesses, which the first page replaces
  Rate saved_{0.5};
};

/// Gives any other page as it is. Throws if it is damaged.
Bytes unpack(Bytes message);

}  // namespace scoter
