#include "runtime/threads.hpp"

#include <fmt/format.h>

#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "ortkit/error.hpp"

namespace ortkit::runtime {

void require_threads(int count, const char* option) {
  std::mutex gate;
  std::vector<std::jthread> started;
  const std::scoped_lock closed(gate);
  try {
    while (std::ssize(started) < count)
      started.emplace_back([&gate] { const std::scoped_lock passing(gate); });
  } catch (const std::system_error& error) {
    throw Error({.code = Code::limit_exceeded,
                 .subject = option,
                 .summary = fmt::format("ONNX Runtime needs {} more threads, but the system gave only {}",
                                        count, started.size()),
                 .evidence = {error.what()},
                 .fix = {"use fewer threads, or raise the limits on threads and memory: ulimit -u and -v"}});
  }
}

}  // namespace ortkit::runtime
