#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

/// What every kernel works with: images, threads and room to work in.
namespace ortkit::backends::kernels {

using Index = std::ptrdiff_t;

/// How many pieces of `size` it takes to cover `total`.
constexpr Index pieces(Index total, Index size) { return (total + size - 1) / size; }
constexpr Index round_up(Index total, Index size) { return pieces(total, size) * size; }

/// A batch in the blocked layout. With fewer channels than a block, it is in the plain one.
template <class Float>
struct Images {
  Float* data = nullptr;
  Index count = 0;
  Index channels = 0;
  Index height = 0;
  Index width = 0;

  Index pixels() const { return height * width; }
  Index size() const { return count * channels * pixels(); }
  /// The plane that starts at this channel.
  Float* plane(Index image, Index channel) const { return data + (image * channels + channel) * pixels(); }
};

/// The threads that one run may use.
class Crew {
 public:
  explicit Crew(Index threads) : threads_(threads) {}
  virtual ~Crew() = default;

  /// Into how many tasks to cut this many multiplications: a few a thread, if each is then worth waking one.
  Index tasks_for(double products) const {
    constexpr double kLeast = 400'000;  // about 10 microseconds
    return threads_ == 1 ? 1 : static_cast<Index>(std::clamp(products / kLeast, 1.0, 4.0 * threads_));
  }

  /// Calls `task(i)` for each i below `count`, on any thread, and waits.
  template <class Task>
  void each(Index count, const Task& task) const {
    if (threads_ > 1 && count > 1)
      return share(count, [](const void* self, Index i) { (*static_cast<const Task*>(self))(i); }, &task);
    for (Index i = 0; i < count; ++i) task(i);
  }

 private:
  virtual void share(Index count, void (*call)(const void*, Index), const void* task) const = 0;

  Index threads_;
};

/// Room for one task, lent from a list that the process keeps: no lock, and no allocation once it has grown.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// Each may be asked for once. The floats start on a cache line.
  float* floats(Index count);
  Index* offsets(Index count);

 private:
  struct Room;
  Room* room_ = nullptr;
};

/// The first float on a cache line, in a vector that is grown to have `count` from there on.
float* aligned_floats(std::vector<float>& storage, Index count);

}  // namespace ortkit::backends::kernels
