#include "c_api/session.hpp"

#include <algorithm>

#include "c_api/options.hpp"
#include "c_api/value.hpp"

using namespace ortkit;
using namespace ortkit::c_api;

namespace {

std::string name_at(const char* const* names, std::size_t index, const char* argument,
                    const std::vector<ValueSpec>& specs, const char* role) {
  return names != nullptr ? std::string(text_argument(names[index], argument))
                          : spec_at(specs, index, role).name;
}

}  // namespace

ortkit_session::ortkit_session(Session opened) : session(std::move(opened)), metadata(session.metadata()) {
  for (const ValueSpec& spec : session.inputs()) inputs.push_back(std::make_unique<SpecRecord>(spec));
  for (const ValueSpec& spec : session.outputs()) outputs.push_back(std::make_unique<SpecRecord>(spec));
  const RuntimeInfo runtime = session.runtime();
  const std::u8string path = runtime.path.u8string();
  runtime_path.assign(path.begin(), path.end());
  runtime_version = runtime.version;
}

ortkit_status ortkit_session_open(const char* path, const ortkit_options* options, ortkit_session** session,
                                  ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_session*& made = result(session, "session");
    made = new ortkit_session(Session(path_argument(path, "path"), options_or_defaults(options)));
  });
}

ortkit_status ortkit_session_from_bytes(const void* model, size_t byte_count, const char* data_folder,
                                        const ortkit_options* options, ortkit_session** session,
                                        ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_session*& made = result(session, "session");
    const std::filesystem::path folder =
        path_argument(data_folder != nullptr ? data_folder : "", "data_folder");
    made = new ortkit_session(
        Session::from_bytes(byte_array(model, byte_count, "model"), options_or_defaults(options), folder));
  });
}

ortkit_status ortkit_session_run(const ortkit_session* session, const char* const* input_names,
                                 ortkit_value* const* inputs, size_t input_count,
                                 const char* const* output_names, ortkit_value** outputs, size_t output_count,
                                 const ortkit_stop* stop, ortkit_report** error) {
  return guarded(error, [&] {
    const std::span<ortkit_value*> results = array(outputs, output_count, "outputs");
    std::ranges::fill(results, nullptr);
    const Session& model = required(session, "session").session;
    if (results.empty()) refuse(Code::option_invalid, "output_count", "a run needs at least one output");

    Values given;
    for (const ortkit_value* input : array(inputs, input_count, "inputs")) {
      std::string name = name_at(input_names, given.size(), "input_names[i]", model.inputs(), "input");
      given.add(std::move(name), required(input, "inputs[i]").value);
    }
    RunOptions run{.stop = token_of(stop)};
    for (size_t i = 0; i < output_count; ++i)
      run.outputs.push_back(name_at(output_names, i, "output_names[i]", model.outputs(), "output"));

    std::vector<std::unique_ptr<ortkit_value>> made;
    for (const NamedValue& output : model.run(given, run))
      made.push_back(std::make_unique<ortkit_value>(output.value));
    std::ranges::transform(made, results.begin(), [](auto& value) { return value.release(); });
  });
}

void ortkit_session_free(ortkit_session* session) { delete session; }
