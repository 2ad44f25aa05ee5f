#include "ortkit/error.hpp"

#include <utility>

namespace ortkit {

struct Error::Details {
  std::vector<Finding> findings;
  std::vector<Fallback> fallbacks;
  std::string text;
};

Error::Error(Finding finding) : Error(std::vector<Finding>{std::move(finding)}) {}

Error::Error(std::vector<Finding> findings, std::vector<Fallback> fallbacks) {
  if (findings.empty()) findings.push_back({.summary = "a failure was reported without a cause"});
  std::string text;
  for (const Finding& finding : findings) text += (text.empty() ? "" : "\n") + to_string(finding);
  details_ =
      std::make_shared<const Details>(Details{std::move(findings), std::move(fallbacks), std::move(text)});
}

const std::vector<Finding>& Error::findings() const noexcept { return details_->findings; }
Code Error::code() const noexcept { return details_->findings.front().code; }
const std::vector<Fallback>& Error::fallbacks() const noexcept { return details_->fallbacks; }
const char* Error::what() const noexcept { return details_->text.c_str(); }

}  // namespace ortkit
