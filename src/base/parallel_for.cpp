#include "base/parallel_for.hpp"

#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace scoter {

void parallel_for(size_t count, const std::function<void(size_t)>& request) {
  boost::asio::thread_pool threads(std::min(count, kRequestsAtOnce));
  std::vector<std::future<void>> results(count);
  for (size_t i = 0; i < count; ++i)
    results[i] = post(threads, std::packaged_task<void()>([&request, i] { request(i); }));
  for (auto& result : results) result.get();
}

}  // namespace scoter
