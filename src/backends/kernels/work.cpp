#include "backends/kernels/work.hpp"

#include <atomic>
#include <cstdint>

namespace ortkit::backends::kernels {

struct alignas(64) Scratch::Room {
  std::atomic<bool> taken = true;
  Room* next = nullptr;
  std::vector<float> floats;
  std::vector<Index> offsets;
};

Scratch::Scratch() {
  // Rooms are never freed, so there are as many as tasks have ever run at once. A thread goes back to its
  // last, which is still in its core's cache.
  static std::atomic<Room*> first = nullptr;
  thread_local Room* last = nullptr;
  const auto take = [](Room* room) {
    return !room->taken.load(std::memory_order_relaxed) &&
           !room->taken.exchange(true, std::memory_order_acquire);
  };
  room_ = last;
  if (room_ != nullptr && take(room_)) return;
  for (room_ = first.load(); room_ != nullptr && !take(room_);) room_ = room_->next;
  if (room_ == nullptr) {
    room_ = new Room;
    while (!first.compare_exchange_weak(room_->next, room_)) {
    }
  }
  last = room_;
}

Scratch::~Scratch() {
  constexpr std::size_t kMostKept = std::size_t{1} << 21;
  if (room_->floats.size() > kMostKept) room_->floats = std::vector<float>();
  room_->taken.store(false, std::memory_order_release);
}

float* Scratch::floats(Index count) { return aligned_floats(room_->floats, count); }

Index* Scratch::offsets(Index count) {
  if (std::ssize(room_->offsets) < count) room_->offsets.resize(static_cast<std::size_t>(count));
  return room_->offsets.data();
}

float* aligned_floats(std::vector<float>& storage, Index count) {
  constexpr Index kLine = 64 / sizeof(float);
  if (std::ssize(storage) < count + kLine)
    storage = std::vector<float>(static_cast<std::size_t>(count + kLine));
  return storage.data() + kLine - reinterpret_cast<std::uintptr_t>(storage.data()) / sizeof(float) % kLine;
}

}  // namespace ortkit::backends::kernels
