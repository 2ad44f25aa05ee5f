#include "ortkit/compile.hpp"

#include "compile/import/import.hpp"
#include "compile/publish.hpp"
#include "compile/record.hpp"
#include "session/ranges.hpp"

namespace ortkit {

CompileReport compile_model(const std::filesystem::path& model, const std::filesystem::path& output,
                            const CompileOptions& options) {
  return compile::compile_to(model, output, options);
}

std::optional<Compilation> read_compilation(const std::filesystem::path& model) {
  return compile::record_of(session::ModelFile::read(model).onnx);
}

ShapeProfile ShapeProfile::convert(std::string_view text, const std::filesystem::path& model) {
  const auto file = session::ModelFile::read(model);
  ShapeProfile profile = compile::import_profile(text, "the text", session::sized_inputs(file, {}));
  session::check_profile_fits(profile, file, {});
  return profile;
}

}  // namespace ortkit
