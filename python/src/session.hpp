#pragma once

#include <memory>
#include <utility>

#include "module.hpp"
#include "ortkit/session.hpp"
#include "process.hpp"

namespace ortkit::python {

/// A `_native.Session`.
class LoadedSession {
 public:
  explicit LoadedSession(Session session) : session_(std::make_shared<Session>(std::move(session))) {}
  LoadedSession(LoadedSession&&) = default;
  ~LoadedSession() {
    if (session_) destroy_without_gil(std::move(session_));
  }

  const Session& operator*() const { return *session_; }
  const Session* operator->() const { return session_.get(); }

  /// Turns inputs that are not all plain arrays into a dict of `_native.Value`.
  nb::object convert;

 private:
  std::shared_ptr<Session> session_;
};

}  // namespace ortkit::python
