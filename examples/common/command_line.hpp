// What the programs that take pictures share: arguments, exit statuses and JSON strings.
#pragma once

#include <cstdio>
#include <filesystem>
#include <map>
#include <ortkit/ortkit.hpp>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

class Arguments {
 public:
  /// `usage` also says what is accepted: "[--flag]" and "[--option VALUE]".
  Arguments(int argc, char** argv, const std::string& usage) {
    for (int i = 1; i < argc; ++i) {
      const std::string word = argv[i];
      if (!word.starts_with("--")) {
        paths.emplace_back(word);
      } else if (usage.find("[" + word + "]") != std::string::npos) {
        options_[word];
      } else if (usage.find("[" + word + " ") != std::string::npos && i + 1 < argc) {
        options_[word] = argv[++i];
      } else {
        throw std::invalid_argument(word + " is unknown or lacks its value\n" + usage);
      }
    }
    if (paths.size() < 2) throw std::invalid_argument(usage);
  }

  bool has(const std::string& name) const { return options_.contains(name); }
  std::string text(const std::string& name, const std::string& otherwise = "") const {
    return has(name) ? options_.at(name) : otherwise;
  }

  template <class Number>
  Number number(const std::string& name, Number otherwise, Number least, Number most) const {
    if (!has(name)) return otherwise;
    std::istringstream in(text(name));
    if (Number value{}; in >> value && in.eof() && value >= least && value <= most) return value;
    std::ostringstream problem;
    problem << name << " must be from " << least << " to " << most << ", not '" << text(name) << "'";
    throw std::invalid_argument(problem.str());
  }

  ortkit::SessionOptions session_options() const {
    return {.backends = ortkit::Backend::parse(text("--backend", "cpu")),
            .threads = number("--threads", 0, 0, 1024),
            .runtime = text("--runtime"),
            .cache = text("--cache")};
  }

  /// Where the annotated copy of a picture goes: "page.jpg" becomes "FOLDER/page.jpg.png".
  std::filesystem::path drawing_of(const std::filesystem::path& picture) const {
    std::filesystem::create_directories(text("--draw"));
    return text("--draw") / picture.filename().concat(".png");
  }

  std::vector<std::filesystem::path> paths;

 private:
  std::map<std::string, std::string> options_;
};

inline void report_fallbacks(const ortkit::Session& session) {
  for (const ortkit::Fallback& fallback : session.fallbacks()) {
    std::fprintf(stderr, "%s was passed over: %s\n", fallback.backend.c_str(),
                 fallback.findings.front().summary.c_str());
  }
}

inline std::string json_string(const std::string& text) {
  std::string out = "\"";
  for (const unsigned char byte : text) {
    char escaped[8];
    std::snprintf(escaped, sizeof escaped,
                  byte < ' '                    ? "\\u%04x"
                  : byte == '"' || byte == '\\' ? "\\%c"
                                                : "%c",
                  byte);
    out += escaped;
  }
  return out + '"';
}

/// Runs a program, with the exit statuses of the ortkit command.
inline int run(void (*program)(const Arguments&), int argc, char** argv, const std::string& usage) {
  try {
    program(Arguments(argc, argv, usage));
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw std::runtime_error("cannot write the results");
    return 0;
  } catch (const ortkit::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return static_cast<int>(error.code()) / 100;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}

}  // namespace example
