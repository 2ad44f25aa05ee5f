#include "allocation/counter.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

thread_local std::size_t calls_of_new = 0;

}  // namespace

std::size_t ortkit::test::allocations_so_far() { return calls_of_new; }

void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  ++calls_of_new;
  return std::malloc(std::max<std::size_t>(size, 1));
}

void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}

// Kept out of line, or GCC sees `free` called on the result of `new`, and warns.
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
