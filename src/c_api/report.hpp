#pragma once

#include <list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "c_api/guard.hpp"

struct ortkit_report : ortkit::c_api::Pinned {
  void add_finding(const ortkit::Finding& finding, std::string_view backend = {});
  void add_fallback(const ortkit::Fallback& fallback);
  void add_note(const std::string& note);

  std::vector<ortkit_finding> findings;
  std::vector<ortkit_finding> fallbacks;
  std::vector<std::string> notes;
  std::string text;

 private:
  struct Kept {
    ortkit::Finding finding;
    std::string backend;
    std::vector<const char*> evidence{};
    std::vector<const char*> fix{};
  };

  ortkit_finding keep(const ortkit::Finding& finding, std::string_view backend);
  void add_line(const std::string& line);

  std::list<Kept> kept_;
};

namespace ortkit::c_api {

std::unique_ptr<ortkit_report> report_of(std::span<const Finding> findings,
                                         std::span<const Fallback> fallbacks = {});

/// Made beforehand, for when no other can be. Freeing it does nothing.
extern ortkit_report& no_memory_report;

}  // namespace ortkit::c_api
