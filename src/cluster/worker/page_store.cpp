#include "cluster/worker/page_store.hpp"

#include "cluster/protocol/reports.hpp"

namespace scoter {

void PageStore::put(const AttemptId& writer, TaskOutput output) {
  auto own = std::make_shared<const TaskOutput>(std::move(output));
  const std::scoped_lock lock(mutex_);
  outputs_[writer] = std::move(own);
}

std::shared_ptr<const TaskOutput> PageStore::remove(const AttemptId& writer) {
  const std::scoped_lock lock(mutex_);
  const auto entry = outputs_.extract(writer);
  return entry ? entry.mapped() : nullptr;
}

uint64_t PageStore::bytes() {
  const std::scoped_lock lock(mutex_);
  uint64_t total = 0;
  for (const auto& output : std::views::values(outputs_)) total += output->bytes();
  return total;
}

PageReply PageStore::read(const PageRequest& request) {
  PageReply reply;
  uint64_t bytes = 0;
  for (const auto& [writer, partitions, wanted] : request.runs) {
    std::unique_lock lock(mutex_);
    const auto found = outputs_.find(writer);
    if (found == outputs_.end())
      throw Unreachable("the pages of stage %d, task %d are gone", writer.stage, writer.task);
    const auto output = found->second;
    lock.unlock();
    const auto pages = output->pages(partitions);
    for (size_t i = wanted.first; i < std::min(wanted.last, pages.size()); ++i) {
      if (!reply.pages.empty() && bytes + pages[i].bytes > request.most_bytes) return reply;
      Bytes page;
      try {
        page = output->pin(pages[i]);
      } catch (const std::exception&) {
        if (reply.pages.empty()) throw;
        return reply;
      }
      // It shares its block, and would hold far more memory than its own while it waits.
      if (page.view.size() < TaskOutput::kSmallPageBytes) page = own_bytes(std::string(page.view));
      reply.pages.push_back(
          {static_cast<uint32_t>(writer.task), pages[i].partition, pages[i].rows, std::move(page)});
      bytes += pages[i].bytes;
      ++reply.pages_of_the_next;
    }
    ++reply.whole_runs;
    reply.pages_of_the_next = 0;
  }
  return reply;
}

}  // namespace scoter
