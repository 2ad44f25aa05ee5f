#include "c_api/guard.hpp"

#include <new>
#include <stdexcept>
#include <system_error>

#include "c_api/report.hpp"

namespace ortkit::c_api {
namespace {

Error failure_in_flight() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::length_error& error) {
    return Error({.code = Code::limit_exceeded,
                  .subject = "memory",
                  .summary = "a count or length is larger than memory can hold",
                  .evidence = {error.what()}});
  } catch (const std::exception& error) {
    return Error(
        Finding{.subject = "ortkit", .summary = "an unexpected exception", .evidence = {error.what()}});
  } catch (...) {
    return Error(Finding{.subject = "ortkit", .summary = "an unexpected exception"});
  }
}

}  // namespace

ortkit_status export_failure(ortkit_report** error) noexcept {
  try {
    const Error failure = failure_in_flight();
    if (error != nullptr) *error = report_of(failure.findings(), failure.fallbacks()).release();
    return static_cast<ortkit_status>(failure.code());
  } catch (...) {
    if (error != nullptr) *error = &no_memory_report;
    return ORTKIT_OUT_OF_MEMORY;
  }
}

void refuse(Code code, std::string subject, std::string summary, std::vector<std::string> fix) {
  throw Error(
      {.code = code, .subject = std::move(subject), .summary = std::move(summary), .fix = std::move(fix)});
}

void refuse_null(const std::string& name) {
  refuse(Code::option_invalid, name, "the argument '" + name + "' is NULL");
}

std::filesystem::path path_argument(const char* text, const char* name) {
  const std::string_view bytes = text_argument(text, name);
  try {
    return std::u8string(bytes.begin(), bytes.end());
  } catch (const std::system_error&) {
    refuse(Code::path_encoding, name, std::string("the argument '") + name + "' is not UTF-8",
           {"pass paths as UTF-8, not in Windows' ANSI code page; in C#, with UnmanagedType.LPUTF8Str"});
  }
}

std::vector<const char*> pointers_to(std::span<const std::string> strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& string : strings) pointers.push_back(string.c_str());
  return pointers;
}

}  // namespace ortkit::c_api
