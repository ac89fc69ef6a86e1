/* Optional calls into clsan, the OpenCL sanitizer. They need no library but OpenCL itself, and do
 * nothing when the layer is not loaded. */
#ifndef CLSAN_CLSAN_H
#define CLSAN_CLSAN_H

#include <CL/cl.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*): this header is C. */

/* The strings are never NULL, and last until the callback returns. */
typedef struct clsan_finding {
  const char* rule;
  const char* severity; /* "error", "warning" or "note" */
  const char* message;
  const char* api;    /* Empty where it does not apply. */
  const char* kernel; /* Likewise. */
  const char* json;   /* The whole record, as json=PATH writes it. */
} clsan_finding;

/* Runs on whichever thread made the finding, possibly one of the driver's. */
typedef void (*clsan_callback)(const clsan_finding* finding, void* user_data);

/* Later releases only add members at the end. */
typedef struct clsan_api {
  size_t size;
  void (*set_name)(const void* object, const char* name);
  void (*set_callback)(clsan_callback callback, void* user_data);
  void (*set_used_size)(cl_mem buffer, size_t bytes);
  void (*checkpoint)(void);
} clsan_api;

#define CLSAN_API_FUNCTION "clGetSanitizerApiCLSAN"

/* NULL without the layer. */
static inline const clsan_api* clsan_get_api(void) {
  union {
    void* address;
    const clsan_api* (*call)(void);
  } function;
  cl_platform_id platform = NULL;
  if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS) return NULL;
  function.address = clGetExtensionFunctionAddressForPlatform(platform, CLSAN_API_FUNCTION);
  return function.address ? function.call() : NULL;
}

static inline int clsan_is_active(void) { return clsan_get_api() != NULL; }

/* Gives any OpenCL object a name for clsan's messages. */
static inline void clsan_set_name(const void* object, const char* name) {
  const clsan_api* api = clsan_get_api();
  if (api) api->set_name(object, name);
}

/* Passes each finding to `callback` as well; NULL ends that. */
static inline void clsan_set_callback(clsan_callback callback, void* user_data) {
  const clsan_api* api = clsan_get_api();
  if (api) api->set_callback(callback, user_data);
}

/* Declares that only the first `bytes` of a pooled buffer are in use, so that overruns into its
 * padding are reported. */
static inline void clsan_set_used_size(cl_mem buffer, size_t bytes) {
  const clsan_api* api = clsan_get_api();
  if (api) api->set_used_size(buffer, bytes);
}

/* Reports the faults of launches still in flight, then forgets what was reported, so that the next
 * test of a suite gets its own findings. */
static inline void clsan_checkpoint(void) {
  const clsan_api* api = clsan_get_api();
  if (api) api->checkpoint();
}

/* NOLINTEND(modernize-*) */

#ifdef __cplusplus
}
#endif

#endif
