/* What the parts of the C API's test share. */
#ifndef ORTKIT_TEST_CHECK_H
#define ORTKIT_TEST_CHECK_H

#include <ortkit/ortkit.h>
#include <string.h>

/* Every call passes this as its last argument, and the macros below take it from there. */
extern ortkit_report* failure;

#define CHECK(condition) check_that((condition), #condition, __FILE__, __LINE__)
#define CHECK_TEXT(actual, expected) CHECK((actual) != NULL && strcmp((actual), (expected)) == 0)
#define OK(call) check_status((call), ORTKIT_OK, NULL, __FILE__, __LINE__)
#define FAILS(call, status, subject) check_status((call), (status), (subject), __FILE__, __LINE__)
#define REFUSES_NULL(call, argument) FAILS(call, ORTKIT_OPTION_INVALID, argument)

void check_that(int holds, const char* condition, const char* file, int line);
/* A NULL `subject` matches any. */
void check_status(ortkit_status status, ortkit_status expected, const char* subject, const char* file,
                  int line);

/* The path of a model from tests/models, until the next call. */
const char* model_path(const char* name);
ortkit_session* open_model(const char* name);
ortkit_value* floats(const float* elements, int64_t count);

void test_sessions(const char* classifier);
void test_values(void);
void test_bindings(void);
void test_failures(void);

#endif
