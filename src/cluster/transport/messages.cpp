#include "cluster/transport/messages.hpp"

#include <arrow/buffer.h>
#include <arrow/flight/types.h>

namespace scoter {
namespace {

// gRPC carries at most 2 GB at once, and a page of huge values may be larger. A frame with one byte
// more than this says that the message goes on, and the next frame repeats that byte.
constexpr size_t kFrameBytes = size_t{64} << 20U;

class SharedBuffer final : public arrow::Buffer {
 public:
  SharedBuffer(std::string_view view, std::shared_ptr<const void> owner)
      : Buffer(view), owner_(std::move(owner)) {}

 private:
  std::shared_ptr<const void> owner_;
};

Bytes own(std::string text) {
  const auto owner = std::make_shared<const std::string>(std::move(text));
  return {*owner, owner};
}

}  // namespace

arrow::Status send(arrow::flight::MetadataRecordBatchWriter& writer, const Bytes& message) {
  for (size_t sent = 0; sent < message.view.size(); sent += kFrameBytes) {
    ARROW_RETURN_NOT_OK(writer.WriteMetadata(
        std::make_shared<SharedBuffer>(message.view.substr(sent, kFrameBytes + 1), message.owner)));
  }
  return arrow::Status::OK();
}

arrow::Status send(arrow::flight::MetadataRecordBatchWriter& writer, std::string message) {
  return send(writer, own(std::move(message)));
}

arrow::Result<std::optional<Bytes>> receive(arrow::flight::MetadataRecordBatchReader& reader,
                                            size_t most_bytes) {
  std::string earlier_frames;
  while (true) {
    ARROW_ASSIGN_OR_RAISE(const auto chunk, reader.Next());
    if (!chunk.app_metadata) return std::nullopt;
    const std::string_view frame(*chunk.app_metadata);
    if (earlier_frames.size() + frame.size() > most_bytes)
      return arrow::Status::Invalid("refused a message of more than ", most_bytes, " bytes");
    const bool is_last = frame.size() <= kFrameBytes;
    if (is_last && earlier_frames.empty()) return Bytes{frame, chunk.app_metadata};
    earlier_frames += frame.substr(0, kFrameBytes);
    if (is_last) return own(std::move(earlier_frames));
  }
}

}  // namespace scoter
