#include "base/parallel_for.hpp"

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <map>
#include <mutex>

namespace scoter {

void parallel_for(size_t count, const std::function<void(size_t)>& request) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::map<size_t, std::exception_ptr> errors;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) {
      try {
        request(i);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        errors[i] = std::current_exception();
      }
    }
  };
  const size_t helpers = std::clamp<size_t>(count, 1, kRequestsAtOnce) - 1;
  boost::asio::thread_pool threads(helpers);
  for (size_t i = 0; i < helpers; ++i) post(threads, work);
  work();
  threads.join();
  if (!errors.empty()) std::rethrow_exception(errors.begin()->second);
}

}  // namespace scoter
