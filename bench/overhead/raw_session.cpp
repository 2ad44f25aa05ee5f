#include "raw_session.hpp"

#include <algorithm>

namespace ortkit::bench {

RawSession::RawSession(const runtime::Runtime& ort, std::string_view model, const Shape& shape)
    : ort_(ort), x_(Value::zeros(DType::float32, shape)), y_(Value::zeros(DType::float32, shape)) {
  std::ranges::fill(x_.mutable_data<float>(), 1.0F);
  const auto settings = ort.make(ort->ReleaseSessionOptions, ort->CreateSessionOptions);
  ort.check(ort->SetIntraOpNumThreads(settings.get(), 1));
  session_ = ort.make(ort->ReleaseSession, ort->CreateSessionFromArray, ort.env(), model.data(), model.size(),
                      settings.get());
  options_ = ort.make(ort->ReleaseRunOptions, ort->CreateRunOptions);
  io_ = ort.make(ort->ReleaseIoBinding, ort->CreateIoBinding, session_.get());
  ort.check(ort->BindInput(io_.get(), "x", wrap(ort.host_memory(), x_).get()));
  ort.check(ort->BindOutput(io_.get(), "y", wrap(ort.host_memory(), y_).get()));
}

runtime::Handle<OrtValue> RawSession::wrap(const OrtMemoryInfo* memory, const Value& tensor) const {
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  return ort_.make(ort_->ReleaseValue, ort_->CreateTensorWithDataAsOrtValue, memory, bytes.data(),
                   bytes.size(), tensor.shape().data(), tensor.shape().size(),
                   ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
}

std::vector<float> RawSession::run_like_a_tutorial() const {
  const auto memory =
      ort_.make(ort_->ReleaseMemoryInfo, ort_->CreateCpuMemoryInfo, OrtArenaAllocator, OrtMemTypeDefault);
  const runtime::Handle<OrtValue> x = wrap(memory.get(), x_);
  const OrtValue* input = x.get();
  const char* input_name = "x";
  const char* output_name = "y";
  const auto y = ort_.make(ort_->ReleaseValue, ort_->Run, session_.get(), nullptr, &input_name, &input,
                           std::size_t{1}, &output_name, std::size_t{1});
  const auto info = ort_.make(ort_->ReleaseTensorTypeAndShapeInfo, ort_->GetTensorTypeAndShape, y.get());
  const auto* first = static_cast<const float*>(ort_.get<void*>(ort_->GetTensorMutableData, y.get()));
  return {first, first + ort_.get<std::size_t>(ort_->GetTensorShapeElementCount, info.get())};
}

}  // namespace ortkit::bench
