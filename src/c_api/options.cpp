#include "c_api/options.hpp"

#include "ortkit/limits.hpp"

using namespace ortkit;
using namespace ortkit::c_api;

ortkit_status ortkit_options_create(const char* backends, ortkit_options** options, ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_options*& made = result(options, "options");
    made = new ortkit_options{{.backends = Backend::parse(text_argument(backends, "backends"))}};
  });
}

ortkit_status ortkit_options_set(ortkit_options* options, const char* key, const char* value,
                                 ortkit_report** error) {
  return guarded(error, [&] {
    SessionOptions& target = required(options, "options").options;
    const std::string_view name = text_argument(key, "key");
    path_argument(value, "value");  // it may be one
    set_option(target, name, value);
  });
}

ortkit_status ortkit_options_set_log(ortkit_options* options, ortkit_log_callback callback, void* context,
                                     ortkit_report** error) {
  return guarded(error, [&] {
    LogCallback& log = required(options, "options").options.log;
    log = nullptr;
    if (callback == nullptr) return;
    log = [callback, context](LogLevel level, std::string_view message) {
      callback(context, static_cast<ortkit_log_level>(level), std::string(message).c_str());
    };
  });
}

void ortkit_options_free(ortkit_options* options) { delete options; }

ortkit_status ortkit_limit_set(const char* name, uint64_t value, ortkit_report** error) {
  return guarded(error, [&] { set_limit(text_argument(name, "name"), value); });
}

ortkit_status ortkit_stop_create(ortkit_stop** stop, ortkit_report** error) {
  return guarded(error, [&] {
    ortkit_stop*& made = result(stop, "stop");
    made = new ortkit_stop;
  });
}

void ortkit_stop_request(ortkit_stop* stop) {
  if (stop != nullptr) stop->source.request_stop();
}

void ortkit_stop_free(ortkit_stop* stop) { delete stop; }
