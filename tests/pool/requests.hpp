#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <future>
#include <utility>
#include <vector>

#include "ortkit/pool.hpp"
#include "support/findings.hpp"
#include "support/paths.hpp"
#include "support/tensors.hpp"

namespace ortkit::test {

using namespace std::chrono_literals;

inline Session pool_session(std::string_view name) { return Session(model(name), {.threads = 1}); }

inline std::chrono::steady_clock::time_point after(std::chrono::steady_clock::duration time) {
  return std::chrono::steady_clock::now() + time;
}

/// A request for the model pool_lookup, and its right answer.
struct Lookup {
  float id = 0;
  std::int64_t rows = 1;
  std::int64_t width = 4;
  std::int64_t index = 1;
  float gain = 2;

  Values inputs() const {
    return {{"gain", ramp({}, gain)},
            {"x", ramp({rows, width}, id)},
            {"index", Value::copy(std::vector(static_cast<std::size_t>(rows), index), {rows, 1})},
            {"state", ramp({2, rows, 3}, -id)}};
  }

  bool answered_by(const Values& outputs) const {
    const auto is_line = [](const Value& tensor, const Shape& shape, float first, float step) {
      return tensor.shape() == shape && std::ranges::all_of(tensor.data<float>(), [&](float got) {
               return got == std::exchange(first, first + step);
             });
    };
    return outputs.size() == 2 &&
           is_line(outputs["y"], {rows, width}, id * gain + 100 * static_cast<float>(index), gain) &&
           is_line(outputs["next"], {2, rows, 3}, -2 * id, 2);
  }
};

inline constexpr std::int64_t without_end = std::int64_t{1} << 60;

/// A request for the model pool_spin.
inline Values spin(std::int64_t turns) { return {{"turns", vector_of<std::int64_t>({turns})}}; }

/// Keeps one worker inside a callback, so that what is submitted meanwhile stays in the queue.
class HeldWorker {
 public:
  HeldWorker(Pool& pool, Values inputs) {
    const auto held = std::make_shared<std::promise<void>>();
    pool.submit(std::move(inputs),
                [held, released = released_.get_future().share()](const Values&, const Error*) {
                  held->set_value();
                  released.wait();
                });
    held->get_future().wait();
  }

  void release() { released_.set_value(); }

 private:
  std::promise<void> released_;  // its end releases the worker too
};

}  // namespace ortkit::test
