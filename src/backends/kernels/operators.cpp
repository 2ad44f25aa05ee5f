#include "backends/kernels/operators.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <new>
#include <span>
#include <stdexcept>

#include "backends/kernels/convolution.hpp"
#include "backends/kernels/pixelwise.hpp"

namespace ortkit::backends::kernels {
namespace {

using runtime::Runtime;

struct Operator : OrtCustomOp {
  const Runtime* ort;
  const Routines* routines;
  const char* name;
  std::size_t required_inputs;
  std::size_t inputs;

  static const Operator& of(const OrtCustomOp* base) { return *static_cast<const Operator*>(base); }
};

template <class... Arguments>
void require(bool holds, fmt::format_string<Arguments...> otherwise, Arguments&&... arguments) {
  if (!holds) throw std::invalid_argument(fmt::format(otherwise, std::forward<Arguments>(arguments)...));
}

/// One run of one node.
class Call final : public Crew {
 public:
  Call(const Runtime& ort, OrtKernelContext* context, Index threads)
      : Crew(threads), ort_(ort), context_(context) {}

  /// A vector counts as `count` images of one element. All is zero for an input that was left out.
  Images<const float> input(std::size_t index, std::size_t rank = 4) const {
    if (index >= ort_.get<std::size_t>(ort_->KernelContext_GetInputCount, context_)) return {};
    const auto* value = ort_.get<const OrtValue*>(ort_->KernelContext_GetInput, context_, index);
    if (value == nullptr) return {};
    const auto type = ort_.make(ort_->ReleaseTensorTypeAndShapeInfo, ort_->GetTensorTypeAndShape, value);
    const auto actual = ort_.get<std::size_t>(ort_->GetDimensionsCount, type.get());
    require(actual == rank, "input {} must have {} axes, but has {}", index, rank, actual);
    std::array<std::int64_t, 4> sizes{1, 1, 1, 1};
    ort_.check(ort_->GetDimensions(type.get(), sizes.data(), rank));
    const void* data = ort_.get<void*>(ort_->GetTensorMutableData, const_cast<OrtValue*>(value));
    return {static_cast<const float*>(data), sizes[0], sizes[1], sizes[2], sizes[3]};
  }

  Images<float> output(Index count, Index channels, Index height, Index width) const {
    const std::array<std::int64_t, 4> sizes{count, channels, height, width};
    auto* value = ort_.get<OrtValue*>(ort_->KernelContext_GetOutput, context_, 0, sizes.data(), sizes.size());
    void* data = ort_.get<void*>(ort_->GetTensorMutableData, value);
    return {static_cast<float*>(data), count, channels, height, width};
  }

 private:
  void share(Index count, void (*call)(const void*, Index), const void* task) const override {
    struct Shared {
      void (*call)(const void*, Index);
      const void* task;
      std::atomic<bool> starved = false;
    } shared{call, task};
    const auto one = [](void* data, std::size_t i) noexcept {
      auto& self = *static_cast<Shared*>(data);
      try {
        self.call(self.task, static_cast<Index>(i));
      } catch (const std::exception&) {  // a task can only lack room
        self.starved = true;
      }
    };
    ort_.check(ort_->KernelContext_ParallelFor(context_, one, static_cast<std::size_t>(count), 0, &shared));
    if (shared.starved) throw std::bad_alloc();
  }

  const Runtime& ort_;
  OrtKernelContext* context_;
};

class Kernel {
 public:
  Kernel(const Operator& op, const OrtKernelInfo* info)
      : ort(*op.ort), routines(*op.routines), threads(integer(info, "threads", 1, 1 << 16)) {}

  Index integer(const OrtKernelInfo* info, const char* name, Index least, Index most) const {
    const auto value = ort.get<std::int64_t>(ort->KernelInfoGetAttribute_int64, info, name);
    require(value >= least && value <= most, "{} must be from {} to {}, but is {}", name, least, most, value);
    return value;
  }

  void require_blocks(Index channels) const {
    require(channels % routines.block == 0, "{} channels are not whole blocks of {}", channels,
            routines.block);
  }

  const Runtime& ort;
  const Routines& routines;
  Index threads;
};

/// Weights of one sign, or whole ones, were set by hand to count or to compare. Their sums are meant to be
/// exact, above all a zero, and Winograd's are not.
bool look_learned(const Runtime& ort, const OrtValue* value) {
  const auto type = ort.make(ort->ReleaseTensorTypeAndShapeInfo, ort->GetTensorTypeAndShape, value);
  const void* data = ort.get<void*>(ort->GetTensorMutableData, const_cast<OrtValue*>(value));
  const std::span weights(static_cast<const float*>(data),
                          ort.get<std::size_t>(ort->GetTensorShapeElementCount, type.get()));
  return std::ranges::any_of(weights, [](float weight) { return weight < 0; }) &&
         std::ranges::any_of(weights, [](float weight) { return weight > 0; }) &&
         std::ranges::any_of(weights, [](float weight) { return weight != std::trunc(weight); });
}

class ConvKernel : public Kernel {
 public:
  ConvKernel(const Operator& op, const OrtKernelInfo* info)
      : Kernel(op, info), same_(integer(info, "same", 0, 2)) {
    std::array<std::int64_t, 8> window{};
    std::size_t size = window.size();
    ort.check(ort->KernelInfoGetAttributeArray_int64(info, "window", window.data(), &size));
    for (std::size_t i = 0; i < window.size(); ++i)
      require(window[i] >= (i < 4 ? 1 : 0) && window[i] <= 1 << 16, "the window is out of range");
    plan_.down = {1, window[0], window[2], window[4], window[6]};
    plan_.across = {1, window[1], window[3], window[5], window[7]};
    plan_.depthwise = integer(info, "depthwise", 0, 1) != 0;
    plan_.finish.activation = {
        static_cast<Activation::Kind>(integer(info, "activation", 0, Index(Activation::Kind::silu))),
        ort.get<float>(ort->KernelInfoGetAttribute_float, info, "alpha"),
        ort.get<float>(ort->KernelInfoGetAttribute_float, info, "beta")};
    const OrtValue* weights = nullptr;
    int is_constant = 0;
    ort.check(ort->KernelInfoGetConstantInput_tensor(info, 1, &is_constant, &weights));
    may_transform_ = is_constant != 0 && look_learned(ort, weights);
  }

  void compute(const Call& call) {
    Convolution job = plan_;
    job.input = call.input(0);
    const Images<const float> weights = call.input(1);
    const Index outputs = weights.count;
    const Index inputs = job.depthwise ? outputs : weights.channels;
    require(weights.size() > 0 && (!job.depthwise || weights.channels == 1),
            "the weights have a wrong shape");
    require(job.input.channels == inputs,
            "Input channels C is not equal to kernel channels * group. C: {}, not {}", job.input.channels,
            inputs);
    require_blocks(outputs);
    if (inputs > routines.block) require_blocks(inputs);
    job.weights = weights.data;
    const Index height = fit(job.down, weights.height, job.input.height);
    const Index width = fit(job.across, weights.width, job.input.width);
    job.output = call.output(job.input.count, outputs, height, width);

    const auto per_channel = [&](std::size_t index, std::size_t rank) {
      const Images<const float> values = call.input(index, rank);
      require(values.data == nullptr || values.size() == outputs, "input {} needs {} elements", index,
              outputs);
      return values.data;
    };
    const Images<const float> sum = call.input(3);
    require(sum.channels == 0 || (sum.count == job.output.count && sum.channels == outputs &&
                                  sum.height == height && sum.width == width),
            "output and sum shape must match");
    job.finish = {plan_.finish.activation, per_channel(2, 1), sum.channels == 0 ? nullptr : sum.data,
                  per_channel(4, 4), per_channel(5, 1)};

    if (job.output.size() == 0) return;
    if (may_transform_ && Winograd::suits(job)) return winograd_.convolve(routines, job, call);
    convolve_directly(routines, job, call);
  }

 private:
  /// Completes an axis, and returns the output's size along it.
  Index fit(Axis& axis, Index taps, Index size) const {
    axis.taps = taps;
    if (same_ != 0) {
      const Index padding = std::max<Index>(axis.span(pieces(size, axis.stride)) - size, 0);
      axis.before = (padding + (same_ == 2 ? 1 : 0)) / 2;
      axis.after = padding - axis.before;
    }
    const Index room = size + axis.before + axis.after - axis.span(1);
    // In ONNX Runtime's words, which are diagnosed.
    require(room >= 0, "Invalid input shape: a size of {} is too small for the kernel", size);
    return room / axis.stride + 1;
  }

  Index same_;
  Convolution plan_;
  bool may_transform_ = false;
  Winograd winograd_;
};

template <Arithmetic arithmetic>
struct CombineKernel : Kernel {
  using Kernel::Kernel;

  void compute(const Call& call) const {
    const auto broadcast = [](Index one, Index other) {
      require(one == other || one == 1 || other == 1,
              "Attempting to broadcast an axis by a dimension other than 1. {} by {}", one, other);
      return one == 1 ? other : one;
    };
    const Images<const float> a = call.input(0);
    const Images<const float> b = call.input(1);
    require(a.channels == b.channels, "the operands have {} and {} channels", a.channels, b.channels);
    require_blocks(a.channels);
    const Images<float> output = call.output(broadcast(a.count, b.count), a.channels,
                                             broadcast(a.height, b.height), broadcast(a.width, b.width));
    if (output.size() > 0) combine(routines, arithmetic, a, b, output, call);
  }
};

struct DepthToSpaceKernel : Kernel {
  DepthToSpaceKernel(const Operator& op, const OrtKernelInfo* info)
      : Kernel(op, info), factor(integer(info, "blocksize", 1, 256)) {}

  void compute(const Call& call) const {
    const Images<const float> x = call.input(0);
    const Index channels = x.channels / (factor * factor);
    require_blocks(channels);
    const Images<float> output = call.output(x.count, channels, x.height * factor, x.width * factor);
    if (output.size() > 0) depth_to_space(routines, x, factor, output, call);
  }

  Index factor;
};

/// No exception may cross into ONNX Runtime.
template <class Body>
OrtStatus* status_of(const Runtime& ort, const Body& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const runtime::Failure& failure) {
    return ort->CreateStatus(failure.status, failure.what());
  } catch (const std::invalid_argument& error) {
    return ort->CreateStatus(ORT_INVALID_ARGUMENT, error.what());
  } catch (const std::exception& error) {
    return ort->CreateStatus(ORT_RUNTIME_EXCEPTION, error.what());
  }
}

template <class Concrete>
Operator describe(const Runtime& ort, const Routines& routines, const char* name, std::size_t required,
                  std::size_t inputs) {
  using Op = const OrtCustomOp*;
  Operator op{{}, &ort, &routines, name, required, inputs};
  op.version = runtime::oldest_api;
  op.GetName = [](Op self) { return Operator::of(self).name; };
  op.GetExecutionProviderType = [](Op) { return "CPUExecutionProvider"; };
  op.GetStartVersion = op.GetEndVersion = [](Op) { return 1; };
  op.GetInputTypeCount = [](Op self) { return Operator::of(self).inputs; };
  op.GetOutputTypeCount = [](Op) { return std::size_t{1}; };
  op.GetInputType = op.GetOutputType = [](Op, std::size_t) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; };
  op.GetInputCharacteristic = [](Op self, std::size_t index) {
    return index < Operator::of(self).required_inputs ? INPUT_OUTPUT_REQUIRED : INPUT_OUTPUT_OPTIONAL;
  };
  op.GetOutputCharacteristic = [](Op, std::size_t) { return INPUT_OUTPUT_REQUIRED; };
  op.GetInputMemoryType = [](Op, std::size_t) { return OrtMemTypeDefault; };
  op.CreateKernelV2 = [](Op self, const OrtApi*, const OrtKernelInfo* info, void** kernel) {
    return status_of(*Operator::of(self).ort, [&] { *kernel = new Concrete(Operator::of(self), info); });
  };
  op.KernelComputeV2 = [](void* self, OrtKernelContext* context) {
    auto& kernel = *static_cast<Concrete*>(self);
    return status_of(kernel.ort, [&] { kernel.compute(Call(kernel.ort, context, kernel.threads)); });
  };
  op.KernelDestroy = [](void* self) { delete static_cast<Concrete*>(self); };
  return op;
}

}  // namespace

OrtCustomOpDomain* make_domain(const Runtime& ort, const Routines& routines) {
  auto* domain = ort.get<OrtCustomOpDomain*>(ort->CreateCustomOpDomain, kDomain);
  for (const Operator& op : {describe<ConvKernel>(ort, routines, "BlockedConv", 2, 6),
                             describe<CombineKernel<Arithmetic::add>>(ort, routines, "BlockedAdd", 2, 2),
                             describe<CombineKernel<Arithmetic::multiply>>(ort, routines, "BlockedMul", 2, 2),
                             describe<DepthToSpaceKernel>(ort, routines, "BlockedDepthToSpace", 1, 1)}) {
    ort.check(ort->CustomOpDomain_Add(domain, new Operator(op)));
  }
  return domain;
}

}  // namespace ortkit::backends::kernels
