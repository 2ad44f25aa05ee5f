#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "diagnosis/machine/manifest.hpp"
#include "diagnosis/machine/verdict.hpp"

/// Finds the folders that `ortkit bundle` made, and checks them against their manifests.
namespace ortkit::diagnosis::machine {

bool is_bundle(const std::filesystem::path& folder);

/// The bundles that this application ships: the folder of the program and those directly in it, and then the
/// same for ortkit's shared library.
std::vector<std::filesystem::path> shipped_bundles();
/// The bundles that a session would draw on, given its `runtime` and `search` options.
std::vector<std::filesystem::path> bundles_in_use(const std::filesystem::path& runtime,
                                                  std::span<const std::filesystem::path> search);

struct BundleHealth {
  std::filesystem::path folder{};
  std::optional<Manifest> manifest{};  ///< Absent if it cannot be read.
  Verdict verdict{};
};

/// Reads every file whole. Never throws `Error`.
BundleHealth check_bundle(const std::filesystem::path& folder);

/// Puts what is wrong with a bundle in front of a verdict, in place of the findings that follow from it.
void put_first(const BundleHealth& bundle, Verdict& verdict);

/// If `folder` is a bundle that lacks a library which a finding is about, or holds it cut short, says so
/// in that finding. The user of an application cannot act on advice to install packages.
void blame_bundle(const std::filesystem::path& folder, std::vector<Finding>& findings);

}  // namespace ortkit::diagnosis::machine
