#include <dlfcn.h>
#include <onnxruntime_c_api.h>

#include "peer.hpp"

namespace {

/// The least that can be done for a run: each sample has its own binding, whose inputs are in place and whose
/// outputs are allocated once. Nothing is released, since the process ends with it.
class Runner {
 public:
  explicit Runner(peer::Job& job) {
    void* library = dlopen(job.runtime.c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error("cannot load " + job.runtime);
    constexpr std::uint32_t api_version = 17;
    api_ = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"))()->GetApi(api_version);

    OrtEnv* env = nullptr;
    OrtSessionOptions* options = nullptr;
    check(api_->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "peer", &env));
    check(api_->CreateSessionOptions(&options));
    check(api_->SetIntraOpNumThreads(options, job.threads));
    if (job.backends.starts_with("tensorrt")) {
      OrtTensorRTProviderOptionsV2* tensorrt = nullptr;
      check(api_->CreateTensorRTProviderOptions(&tensorrt));
      check(api_->SessionOptionsAppendExecutionProvider_TensorRT_V2(options, tensorrt));
    }
    if (job.backends != "cpu") {
      OrtCUDAProviderOptionsV2* cuda = nullptr;
      check(api_->CreateCUDAProviderOptions(&cuda));
      check(api_->SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda));
    }
    check(api_->CreateSession(env, job.model.c_str(), options, &session_));
    check(api_->GetAllocatorWithDefaultOptions(&allocator_));
    check(api_->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory_));
    for (peer::Sample& sample : job.samples) bindings_.push_back(bind(sample));
    if (job.backends != "cpu") uploads_ = &job.samples;
  }

  void run(std::size_t sample) {
    // An input goes to a device as it is bound, and every peer's time includes that copy.
    if (uploads_ != nullptr) bind_inputs(bindings_[sample], (*uploads_)[sample]);
    check(api_->RunWithBinding(session_, nullptr, bindings_[sample]));
  }

  std::vector<std::span<const float>> outputs(std::size_t sample) const {
    OrtValue** values = nullptr;
    std::size_t count = 0;
    check(api_->GetBoundOutputValues(bindings_[sample], allocator_, &values, &count));
    std::vector<std::span<const float>> all;
    for (OrtValue* value : std::span(values, count)) {
      OrtTensorTypeAndShapeInfo* shape = nullptr;
      std::size_t size = 0;
      void* data = nullptr;
      check(api_->GetTensorTypeAndShape(value, &shape));
      check(api_->GetTensorShapeElementCount(shape, &size));
      check(api_->GetTensorMutableData(value, &data));
      all.emplace_back(static_cast<const float*>(data), size);
    }
    return all;
  }

 private:
  void check(OrtStatus* status) const {
    if (status != nullptr) throw std::runtime_error(api_->GetErrorMessage(status));
  }

  void bind_inputs(OrtIoBinding* binding, peer::Sample& sample) const {
    for (peer::Input& input : sample) {
      const auto type =
          input.is_integer ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
      OrtValue* value = nullptr;
      check(api_->CreateTensorWithDataAsOrtValue(memory_, input.bytes.data(), input.bytes.size(),
                                                 input.shape.data(), input.shape.size(), type, &value));
      check(api_->BindInput(binding, input.name.c_str(), value));
      api_->ReleaseValue(value);
    }
  }

  OrtIoBinding* bind(peer::Sample& sample) const {
    OrtIoBinding* binding = nullptr;
    check(api_->CreateIoBinding(session_, &binding));
    bind_inputs(binding, sample);
    std::size_t count = 0;
    check(api_->SessionGetOutputCount(session_, &count));
    for (std::size_t i = 0; i < count; ++i) {
      char* name = nullptr;
      check(api_->SessionGetOutputName(session_, i, allocator_, &name));
      check(api_->BindOutputToDevice(binding, name, memory_));
    }
    return binding;
  }

  const OrtApi* api_ = nullptr;
  OrtSession* session_ = nullptr;
  OrtAllocator* allocator_ = nullptr;
  OrtMemoryInfo* memory_ = nullptr;
  std::vector<OrtIoBinding*> bindings_;
  std::vector<peer::Sample>* uploads_ = nullptr;
};

}  // namespace

int main(int count, char** words) { return peer::serve<Runner>({words, words + count}); }
