/* The C API, as a C99 program sees it. Usage: c_api_check MODELS_FOLDER PP_OCR_CLASSIFIER */

#include <stdio.h>
#include <stdlib.h>

#include "check.h"

ortkit_report* failure = NULL;

static const char* models = NULL;
static int checks = 0;

void check_that(int holds, const char* condition, const char* file, int line) {
  ++checks;
  if (holds) return;
  fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
  if (failure != NULL) fprintf(stderr, "%s\n", ortkit_report_text(failure));
  exit(1);
}

void check_status(ortkit_status status, ortkit_status expected, const char* subject, const char* file,
                  int line) {
  const ortkit_finding* first = ortkit_report_finding(failure, 0);
  check_that(status == expected, ortkit_status_name(expected), file, line);
  check_that(status == ORTKIT_OK ? failure == NULL : first != NULL && first->code == status,
             "a report for a failure, and only for that", file, line);
  if (subject != NULL) check_that(first != NULL && strcmp(first->subject, subject) == 0, subject, file, line);
  ortkit_report_free(failure);
  failure = NULL;
}

const char* model_path(const char* name) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/%s.onnx", models, name);
  return path;
}

ortkit_session* open_model(const char* name) {
  ortkit_session* session = NULL;
  OK(ortkit_session_open(model_path(name), NULL, &session, &failure));
  return session;
}

ortkit_value* floats(const float* elements, int64_t count) {
  ortkit_value* value = NULL;
  OK(ortkit_value_copy(ORTKIT_DTYPE_FLOAT32, &count, 1, elements, (size_t)count * sizeof(float), &value,
                       &failure));
  return value;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: c_api_check MODELS_FOLDER PP_OCR_CLASSIFIER\n", stderr);
    return 2;
  }
  models = argv[1];
  test_sessions(argv[2]);
  test_values();
  test_bindings();
  test_failures();
  printf("ortkit %s: %d checks passed\n", ortkit_version(), checks);
  return 0;
}
