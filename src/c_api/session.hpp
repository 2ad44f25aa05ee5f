#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "c_api/guard.hpp"
#include "ortkit/session.hpp"

namespace ortkit::c_api {

/// A spec as C sees it. It points into the session's own.
struct SpecRecord : Pinned {
  explicit SpecRecord(const ValueSpec& spec);

  std::string type;
  std::vector<std::int64_t> dims;
  std::vector<const char*> dim_names;
  std::unique_ptr<SpecRecord> inner;
  ortkit_spec record{};
};

struct MetadataRecord : Pinned {
  explicit MetadataRecord(const Metadata& metadata);

  std::vector<const char*> opset_domains;
  std::vector<std::int64_t> opset_versions;
  std::vector<const char*> custom_keys;
  std::vector<const char*> custom_values;
  ortkit_metadata record{};
};

/// Throws `input-mismatch` for an index past the end. `role` is "input" or "output".
const ValueSpec& spec_at(const std::vector<ValueSpec>& specs, std::size_t index, const char* role);

}  // namespace ortkit::c_api

struct ortkit_session : ortkit::c_api::Pinned {
  explicit ortkit_session(ortkit::Session opened);

  ortkit::Session session;
  std::vector<std::unique_ptr<ortkit::c_api::SpecRecord>> inputs;
  std::vector<std::unique_ptr<ortkit::c_api::SpecRecord>> outputs;
  ortkit::c_api::MetadataRecord metadata;
  std::string runtime_path;
  std::string runtime_version;

  // A failed run may move the session to another backend, and a name that was handed out must last.
  mutable std::mutex mutex;
  mutable std::set<std::string> backends_named;
};
