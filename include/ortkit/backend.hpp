#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ortkit/export.hpp"

namespace ortkit {

/// Keys and values that go to ONNX Runtime unchecked. They win over typed options.
using RawOptions = std::map<std::string, std::string>;

struct Cpu {
  bool arena = true;  ///< Keep the memory of intermediate tensors between runs.
};

struct Cuda {
  /// How cuDNN picks a convolution for each new shape.
  enum class ConvSearch { exhaustive, heuristic, fixed };

  int device = 0;
  bool tf32 = true;          ///< Let float32 products use the faster, coarser TensorFloat-32.
  bool graph_replay = true;  ///< Let a `Binding` replay a shape that repeats as one CUDA graph.
  ConvSearch conv_search = ConvSearch::heuristic;
  bool channels_last = false;  ///< Run convolutions in NHWC layout. Needs ONNX Runtime 1.20.
  RawOptions raw{};
};

struct TensorRt {
  int device = 0;
  bool fp16 = false;  ///< Inner arithmetic only: inputs and outputs keep their types.
  /// TensorRT takes this from the environment alone, so `false` needs NVIDIA_TF32_OVERRIDE=0.
  bool tf32 = true;
  bool graph_replay = true;  ///< Let a `Binding` of a model with fixed shapes replay it as one CUDA graph.
  std::size_t workspace_bytes = std::size_t{4} << 30;
  int optimization_level = 3;  ///< 0 builds fastest, 5 runs fastest.
  int auxiliary_streams = -1;  ///< -1 lets TensorRT decide.
  bool sparsity = true;
  RawOptions raw{};
};

struct WebGpu {
  enum class Power { high, low };

  Power power = Power::high;  ///< Which adapter to prefer where there are several.
  bool channels_last = true;  ///< Run convolutions in NHWC layout.
  RawOptions raw{};
};

namespace backends {
class Provider;
}

/// One backend with its options. Made from one of the structs above; an invalid option throws
/// `option-invalid` there and then.
class ORTKIT_API Backend {
 public:
  Backend(const Cpu& options);
  Backend(const Cuda& options);
  Backend(const TensorRt& options);
  Backend(const WebGpu& options);

  /// Backends with default options from a list such as "cuda,cpu". "auto" is this platform's usual list.
  static std::vector<Backend> parse(std::string_view names);

  /// "cpu", "cuda", "tensorrt" or "webgpu".
  std::string_view name() const;

  /// Sets an option from text. `key` is the name of a member of the backend's struct, or "raw.KEY".
  void set(std::string_view key, std::string_view value);
  /// Every option, in the form that `set` takes.
  std::map<std::string, std::string> options() const;

 private:
  friend class backends::Provider;
  explicit Backend(std::shared_ptr<const backends::Provider> provider);

  std::shared_ptr<const backends::Provider> provider_;
};

}  // namespace ortkit
