#pragma once

#include <string_view>
#include <vector>

#include "ortkit/value.hpp"
#include "runtime/runtime.hpp"

namespace ortkit::bench {

/// The baselines: a float model from `x` to a `y` of the same shape, on one thread, through the C API alone.
class RawSession {
 public:
  RawSession(const runtime::Runtime& ort, std::string_view model, const Shape& shape);

  /// The least that a run can cost: both tensors are bound already.
  void run_bound() const { ort_.check(ort_->RunWithBinding(session_.get(), options_.get(), io_.get())); }

  /// As tutorials do it: the input is wrapped anew, the runtime allocates the output, and that is copied out.
  std::vector<float> run_like_a_tutorial() const;

 private:
  runtime::Handle<OrtValue> wrap(const OrtMemoryInfo* memory, const Value& tensor) const;

  const runtime::Runtime& ort_;
  Value x_;
  Value y_;
  runtime::Handle<OrtSession> session_;
  runtime::Handle<OrtRunOptions> options_;
  runtime::Handle<OrtIoBinding> io_;
};

}  // namespace ortkit::bench
