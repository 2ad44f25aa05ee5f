#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "ortkit/compile.hpp"
#include "session/engine.hpp"
#include "session/model_file.hpp"

namespace ortkit::compile {

/// What the source computes on the CPU with optimisation off, which every result is held to.
class Reference {
 public:
  /// Runs `source` on the samples in `options`, completed to `inputs`, which are the result's. Throws
  /// `input-mismatch` for a sample that does not fit those.
  Reference(const session::ModelFile& source, const std::vector<ValueSpec>& inputs,
            const ShapeProfile& profile, const CompileOptions& options, const runtime::Runtime& ort);

  /// Whether there is anything to compare with.
  bool usable() const { return obstacle_.empty(); }

  /// Runs `result`, and fills in the record's verdict. Throws `output-mismatch`, or what the run throws.
  void judge(const session::Engine& result, Compilation& record) const;

 private:
  void make_samples(const std::vector<ValueSpec>& inputs, const std::map<std::string, Shape>& shapes);
  void find_outputs(const session::Engine& source, const std::vector<ValueSpec>& inputs, bool may_resize);
  void run_source(const session::Engine& source);

  const CompileOptions& options_;
  bool generated_ = false;         // some input is not the user's
  double coarseness_ = 0;          // that the source's own types bring
  std::chrono::seconds patience_;  // with a run on generated inputs
  std::vector<Values> samples_;
  std::vector<Values> outputs_;
  std::string obstacle_;  // why nothing can be concluded
};

}  // namespace ortkit::compile
