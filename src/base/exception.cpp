#include "base/exception.hpp"

#include <new>

namespace ortkit {

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error({.code = Code::out_of_memory, .subject = "host memory", .summary = "ran out of memory"});
  } catch (const std::exception& error) {
    return Error({.code = Code::run_failed, .subject = "ortkit", .summary = error.what()});
  }
}

}  // namespace ortkit
