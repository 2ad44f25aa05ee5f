#include "backends/cuda_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "backends/gate.hpp"
#include "platform/library.hpp"
#include "platform/system.hpp"

namespace ortkit::backends {
namespace {

// The part of CUDA's driver API that we use. It is declared here so that building needs no CUDA. Every call
// returns 0 or an error's number, and on 64-bit systems a device address is passed like a pointer.
struct CudaDriver {
  platform::Library library{platform::host_os == platform::Os::windows ? "nvcuda.dll" : "libcuda.so.1"};
  bool complete = true;

  template <class... Parameters>
  using Call = int (*)(Parameters...);

  template <class... Parameters>
  Call<Parameters...> find(const char* name) {
    auto* function = library.find<int(Parameters...)>(name);
    complete = complete && function != nullptr;
    return function;
  }

  Call<unsigned> init = find<unsigned>("cuInit");
  Call<int, const char**> error_text = find<int, const char**>("cuGetErrorString");
  Call<int*, int> device = find<int*, int>("cuDeviceGet");
  Call<void**, int> retain_context = find<void**, int>("cuDevicePrimaryCtxRetain");
  Call<void*> push_context = find<void*>("cuCtxPushCurrent_v2");
  Call<void**> pop_context = find<void**>("cuCtxPopCurrent_v2");
  Call<void**, unsigned> create_stream = find<void**, unsigned>("cuStreamCreate");
  Call<void*> destroy_stream = find<void*>("cuStreamDestroy_v2");
  Call<void*> wait = find<void*>("cuStreamSynchronize");
  Call<void**, std::size_t> allocate = find<void**, std::size_t>("cuMemAlloc_v2");
  Call<void*> free = find<void*>("cuMemFree_v2");
  Call<void**, std::size_t, unsigned> allocate_host = find<void**, std::size_t, unsigned>("cuMemHostAlloc");
  Call<void*> free_host = find<void*>("cuMemFreeHost");
  Call<void*, const void*, std::size_t, void*> upload =
      find<void*, const void*, std::size_t, void*>("cuMemcpyHtoDAsync_v2");
  Call<void*, const void*, std::size_t, void*> download =
      find<void*, const void*, std::size_t, void*>("cuMemcpyDtoHAsync_v2");
  Call<void*, const void*, std::size_t, void*> copy =
      find<void*, const void*, std::size_t, void*>("cuMemcpyDtoDAsync_v2");
  Call<std::size_t*, std::size_t*> free_and_total = find<std::size_t*, std::size_t*>("cuMemGetInfo_v2");
  Call<void*, int, const void*> attribute = find<void*, int, const void*>("cuPointerGetAttribute");
  Call<int*, int, int> device_attribute = find<int*, int, int>("cuDeviceGetAttribute");
  Call<void**, void*, unsigned> mapped_address =
      find<void**, void*, unsigned>("cuMemHostGetDevicePointer_v2");

  // An integrated GPU, such as a Jetson's, has no memory but the host's, so a copy only costs time.
  bool shares_host_memory(int gpu) const {
    const auto has = [&](int property) {
      int value = 0;
      return device_attribute(&value, property, gpu) == 0 && value != 0;
    };
    constexpr int integrated = 18;           // CU_DEVICE_ATTRIBUTE_INTEGRATED
    constexpr int can_map_host_memory = 19;  // CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY
    return has(integrated) && has(can_map_host_memory);
  }
};

// A device's primary context, which is also the one that ONNX Runtime uses. It is never released.
struct CudaContext {
  std::shared_ptr<const CudaDriver> driver;
  void* handle = nullptr;
  bool maps = false;

  // Makes one call with this context current, and leaves the thread's own as it was.
  template <class Function, class... Arguments>
  int call(Function CudaDriver::* function, Arguments... arguments) const {
    if (const int error = driver->push_context(handle)) return error;
    const int error = ((*driver).*function)(arguments...);
    void* popped = nullptr;
    driver->pop_context(&popped);
    return error;
  }

  std::shared_ptr<void> own(void* object, CudaDriver::Call<void*> CudaDriver::* release) const {
    return {object, [context = *this, release](void* owned) {
              const Turn turn(Turn::Need::shared);
              context.call(release, owned);
            }};
  }
};

class DriverMemory final : public CudaMemory {
 public:
  DriverMemory(const runtime::Runtime& ort, CudaContext context, int device, std::shared_ptr<void> stream)
      : context_(std::move(context)),
        device_(device),
        stream_(std::move(stream)),
        info_(ort.make(ort->ReleaseMemoryInfo, ort->CreateMemoryInfo, "Cuda", OrtDeviceAllocator, device,
                       OrtMemTypeDefault)) {}

  Device device() const override { return {Device::Kind::cuda, device_}; }
  void* stream() const override { return stream_.get(); }
  const OrtMemoryInfo* info() const override { return info_.get(); }

  bool is_queued() const override { return true; }

  bool holds(const void* address, std::size_t bytes) const override {
    constexpr int device_ordinal = 9;  // CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    const auto is_ours = [&](const void* place) {
      int ordinal = -1;
      return context_.call(&CudaDriver::attribute, &ordinal, device_ordinal, place) == 0 &&
             ordinal == device_;
    };
    return bytes == 0 || (is_ours(address) && is_ours(static_cast<const std::byte*>(address) + bytes - 1));
  }

  std::optional<std::uint64_t> free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    if (context_.call(&CudaDriver::free_and_total, &free, &total) != 0) return std::nullopt;
    return free;
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    void* address = nullptr;
    check(context_.call(&CudaDriver::allocate, &address, std::max<std::size_t>(bytes, 1)), "allocate", bytes);
    return context_.own(address, &CudaDriver::free);
  }

  std::shared_ptr<std::byte> allocate_host(std::size_t bytes) override {
    constexpr unsigned portable = 1;  // pinned for every device
    constexpr unsigned mapped = 2;
    void* address = nullptr;
    check(context_.call(&CudaDriver::allocate_host, &address, std::max<std::size_t>(bytes, 1),
                        context_.maps ? portable | mapped : portable),
          "pin", bytes);
    std::memset(address, 0, bytes);
    return std::static_pointer_cast<std::byte>(context_.own(address, &CudaDriver::free_host));
  }

  bool maps_host_memory() const override { return context_.maps; }

  std::shared_ptr<void> map(const std::shared_ptr<void>& host) override {
    void* address = nullptr;
    check(context_.call(&CudaDriver::mapped_address, &address, host.get(), 0U), "map host memory", 0);
    return {host, address};
  }

  void upload(Endpoint from, Endpoint to, std::size_t bytes) override {
    check(context_.call(&CudaDriver::upload, to.address, from.address, bytes, stream()), "upload", bytes);
  }

  void download(Endpoint from, Endpoint to, std::size_t bytes) override {
    check(context_.call(&CudaDriver::download, to.address, from.address, bytes, stream()), "download", bytes);
  }

  void copy(Endpoint from, Endpoint to, std::size_t bytes) override {
    check(context_.call(&CudaDriver::copy, to.address, from.address, bytes, stream()), "copy", bytes);
  }

  void wait() override { check(context_.call(&CudaDriver::wait, stream()), "finish the run", 0); }

 private:
  // Worded like ONNX Runtime's own, so that the same rules explain both.
  void check(int error, const char* action, std::size_t bytes) const {
    if (error == 0) return;
    const char* cause = nullptr;
    context_.driver->error_text(error, &cause);
    throw runtime::Failure(ORT_FAIL, fmt::format("CUDA failure {}: {} ; GPU={} ; could not {}{}", error,
                                                 cause == nullptr ? "unknown error" : cause, device_, action,
                                                 bytes > 0 ? fmt::format(" {} bytes", bytes) : ""));
  }

  CudaContext context_;
  int device_;
  std::shared_ptr<void> stream_;
  runtime::Handle<OrtMemoryInfo> info_;
};

}  // namespace

std::shared_ptr<CudaMemory> CudaMemory::open(const runtime::Runtime& ort, int device, void* callers_stream) {
  CudaContext context{std::make_shared<const CudaDriver>()};
  const CudaDriver& driver = *context.driver;
  int handle = 0;
  if (!driver.complete || driver.init(0) != 0 || driver.device(&handle, device) != 0 ||
      driver.retain_context(&context.handle, handle) != 0) {
    return nullptr;
  }
  context.maps = driver.shares_host_memory(handle);
  std::shared_ptr<void> stream(std::shared_ptr<void>(), callers_stream);
  if (callers_stream == nullptr) {
    // It must not wait for the default stream, which the whole process shares.
    constexpr unsigned non_blocking = 1;
    void* created = nullptr;
    if (context.call(&CudaDriver::create_stream, &created, non_blocking) != 0) return nullptr;
    stream = context.own(created, &CudaDriver::destroy_stream);
  }
  return std::make_shared<DriverMemory>(ort, std::move(context), device, std::move(stream));
}

}  // namespace ortkit::backends
