#include "platform/process.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "platform/windows/arguments.hpp"
#include "platform/windows/spawn.hpp"

namespace ortkit::platform {
namespace {

struct Exception {
  DWORD code;
  std::string_view name;
};

constexpr Exception exceptions[] = {
    {0x40000015, "abort"},
    {0x80000003, "breakpoint"},
    {0xC0000005, "access violation"},
    {0xC0000006, "a mapped file could not be read"},
    {0xC0000017, "out of memory"},
    {0xC000001D, "illegal instruction"},
    {0xC000007B, "a DLL is damaged, or for another processor"},
    {0xC0000094, "integer division by zero"},
    {0xC0000095, "integer overflow"},
    {0xC00000FD, "stack overflow"},
    {0xC0000135, "a DLL was not found"},
    {0xC0000139, "a DLL lacks a function"},
    {0xC0000142, "a DLL failed to start"},
    {0xC0000374, "heap corruption"},
    {0xC0000409, "abort, or a stack buffer overrun"},
    {0xC06D007E, "a delay-loaded DLL was not found"},
    {0xC06D007F, "a delay-loaded DLL lacks a function"},
    {0xE06D7363, "an uncaught C++ exception"},
};

// Its processes end when the last handle closes, which includes this process being killed. None of them waits
// in an error dialog.
Handle make_job() {
  Handle job(::CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                            JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION |
                                            JOB_OBJECT_LIMIT_BREAKAWAY_OK;
  ::SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  return job;
}

// Appends what is ready, without waiting. False if that was nothing.
bool drain(const Pipe& pipe, std::string& text) {
  DWORD count = 0;
  if (!::PeekNamedPipe(pipe.reader.get(), nullptr, 0, nullptr, &count, nullptr) || count == 0) return false;
  const std::size_t held = text.size();
  text.resize(held + count);
  if (!::ReadFile(pipe.reader.get(), &text[held], count, &count, nullptr)) count = 0;
  text.resize(held + count);
  return count > 0;
}

void record_end(DWORD code, ChildResult& result) {
  result.status = static_cast<int>(code);
  const auto* known = std::ranges::find(exceptions, code, &Exception::code);
  if (code == CONTROL_C_EXIT) {
    result.end = ChildResult::End::interrupted;
    result.cause = "Ctrl-C";
  } else if (known != std::end(exceptions)) {
    result.end = ChildResult::End::crashed;
    result.cause = fmt::format("exception 0x{:08X} ({})", code, known->name);
  } else if (code >> 28 == 0xC) {
    result.end = ChildResult::End::crashed;
    result.cause = fmt::format("exception 0x{:08X}", code);
  } else {
    result.cause = fmt::format("exit status {}", result.status);
  }
}

}  // namespace

ChildResult run_child(const ChildOptions& options) {
  std::vector<std::string> words{text::utf8(options.program)};
  words.insert(words.end(), options.arguments.begin(), options.arguments.end());
  const Pipe output;
  const Pipe errors;
  const Handle job = make_job();
  const auto started = std::chrono::steady_clock::now();
  const Handle child =
      !output.reader || !errors.reader
          ? Handle()
          : spawn(
                {.program = options.program,
                 .command_line = join_command_line(words),
                 .environment = options.environment,
                 .streams = {::GetStdHandle(STD_INPUT_HANDLE), output.writer.get(),
                             options.capture_errors ? errors.writer.get() : ::GetStdHandle(STD_ERROR_HANDLE)},
                 // A program with windows but no console would otherwise get one for its child.
                 .flags = ::GetConsoleCP() == 0 ? DWORD{DETACHED_PROCESS} : 0,
                 .job = job.get()});
  ChildResult result;
  if (!child) {
    result.status = 127;
    result.cause = last_error();
    return result;
  }

  const auto drain_both = [&] {
    const bool took_output = drain(output, result.output);
    return drain(errors, result.errors) || took_output;
  };
  // The child's end decides, not the pipes': a grandchild may hold those open.
  while (::WaitForSingleObject(child.get(), drain_both() ? 0 : 10) == WAIT_TIMEOUT) {
    if (!options.limit || std::chrono::steady_clock::now() - started <= *options.limit) continue;
    if (::TerminateProcess(child.get(), 1)) result.end = ChildResult::End::timed_out;
  }
  ::TerminateJobObject(job.get(), 1);
  while (drain_both()) {
  }
  DWORD code = 0;
  ::GetExitCodeProcess(child.get(), &code);
  record_end(code, result);
  return result;
}

}  // namespace ortkit::platform
