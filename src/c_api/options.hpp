#pragma once

#include <stop_token>

#include "c_api/guard.hpp"
#include "ortkit/options.hpp"

struct ortkit_options {
  ortkit::SessionOptions options;
};

struct ortkit_stop {
  std::stop_source source;
};

namespace ortkit::c_api {

inline SessionOptions options_or_defaults(const ortkit_options* options) {
  return options != nullptr ? options->options : SessionOptions{};
}

inline std::stop_token token_of(const ortkit_stop* stop) {
  return stop != nullptr ? stop->source.get_token() : std::stop_token();
}

}  // namespace ortkit::c_api
