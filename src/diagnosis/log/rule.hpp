#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnosis/log/pattern.hpp"
#include "ortkit/error.hpp"

namespace ortkit::diagnosis::log {

/// How near a message is to the root. Only the nearest errors of a log are reported, and then its warnings.
enum class Depth {
  cause,    ///< It says what is wrong.
  symptom,  ///< It points to a kind of cause, but is often the consequence of a message that says more.
  wrapper,  ///< It says little more than where something failed.
  warning,  ///< The program went on.
};

using Texts = std::vector<std::string_view>;

/// A finding with blanks:
///
///     {name}       a fact                       {$name}   the fact as one shell word
///     {a|b|text}   the first known fact, or else the text
///     [[words]]    left out if a fact in it is unknown, as is a whole line of `fix`
struct Cause {
  Code code;
  std::string_view summary;
  Texts fix{};
};

/// One kind of message, and what it means. Rules that share a pattern are tried in the table's order, and the
/// first that applies has the message.
struct Rule {
  std::string_view name;
  Texts patterns;   ///< Any one of these. See `Pattern`.
  Texts near{};     ///< If there are any, one of these patterns must be close by,
  Texts unless{};   ///< and none of these.
  Texts excuses{};  ///< Nor may one of these be in the same message, where it marks it as harmless.
  Texts details{};  ///< Patterns close by that add facts.
  bool (*when)(const Facts&) = nullptr;
  Depth depth = Depth::cause;
  std::string_view subject;
  std::vector<Cause> causes;  ///< Several where the text cannot tell them apart, the likeliest first.
  std::string_view doctor = "{doctor}";  ///< The command that tells them apart.
  /// The first cause's steps name a desktop's driver, tools or wheels. Our own errors on a Jetson have
  /// others.
  bool for_desktops = false;
};

/// The table, in parts.
std::vector<Rule> path_rules();
std::vector<Rule> library_rules();
std::vector<Rule> linking_rules();
std::vector<Rule> runtime_rules();
std::vector<Rule> gpu_rules();
std::vector<Rule> backend_rules();
std::vector<Rule> model_rules();
std::vector<Rule> operator_rules();
std::vector<Rule> caller_rules();
std::vector<Rule> run_rules();

std::span<const Rule> all_rules();

/// The lists, one after the other.
inline Texts operator+(Texts first, const Texts& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace ortkit::diagnosis::log
