#pragma once

/// Marks what the shared library exports. Everything else in it is hidden.
#if defined(ORTKIT_STATIC)
#define ORTKIT_API
#elif defined(_WIN32) && defined(ORTKIT_BUILDING)
#define ORTKIT_API __declspec(dllexport)
#elif defined(_WIN32)
#define ORTKIT_API __declspec(dllimport)
#else
#define ORTKIT_API __attribute__((visibility("default")))
#endif
