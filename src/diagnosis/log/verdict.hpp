#pragma once

#include <vector>

#include "diagnosis/log/reader.hpp"
#include "ortkit/error.hpp"

namespace ortkit::diagnosis::log {

/// Drops the consequences and the repeats, and puts the root cause first.
std::vector<Sighting> root_causes(std::vector<Sighting> sightings);

/// One finding for each possible cause of the message, the likeliest first.
std::vector<Finding> findings_of(const Sighting& sighting);

/// The answer for a log: the findings of its root causes.
std::vector<Finding> verdict(std::vector<Sighting> sightings);

}  // namespace ortkit::diagnosis::log
