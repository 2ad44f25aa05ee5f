#pragma once

#include "ortkit/backend.hpp"
#include "ortkit/binding.hpp"
#include "ortkit/dtype.hpp"
#include "ortkit/error.hpp"
#include "ortkit/info.hpp"
#include "ortkit/options.hpp"
#include "ortkit/session.hpp"
#include "ortkit/spec.hpp"
#include "ortkit/value.hpp"
