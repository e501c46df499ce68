/*===- tilewright.h - The C API of the Tilewright runtime ---------*- C -*-===*\
|*
|* A module is a compiled op file; an op is one of its public ops, with some
|* settings; a call runs an op on tensors. Modules come from a bundle (here) or
|* from the compiler (tilewright/compiler.h).
|*
|* Any thread may call any function, on shared handles too. A function that can
|* fail returns a status and leaves a message for tw_last_error().
|*
|* A struct that starts with `size` may grow in later releases: zero it and set
|* `size` to its sizeof. A struct that the library owns may grow at its end.
|*
\*===----------------------------------------------------------------------===*/

#ifndef TILEWRIGHT_TILEWRIGHT_H
#define TILEWRIGHT_TILEWRIGHT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TW_API __attribute__((visibility("default")))

/*===--- Status -----------------------------------------------------------===*/

typedef enum tw_status {
  TW_OK = 0,
  /** A wrong shape, dtype, device or setting. */
  TW_ERROR_ARGUMENT = 1,
  /** The op's source is wrong. The message holds the diagnostics. */
  TW_ERROR_COMPILE = 2,
  /** The config needs more registers or shared memory than the GPU has. */
  TW_ERROR_RESOURCES = 3,
  /** A `check` in a kernel failed. On a GPU, it was in an earlier call. */
  TW_ERROR_DATA = 4,
  /** The CUDA driver is missing, or one of its calls failed. */
  TW_ERROR_DRIVER = 5,
  TW_ERROR_OUT_OF_MEMORY = 6,
  /** A file is missing, unreadable, damaged or of a newer format. */
  TW_ERROR_FILE = 7,
  /** The bundle has no variant for this call, or the GPU is too old. */
  TW_ERROR_UNSUPPORTED = 8,
  TW_ERROR_INTERNAL = 9,
  /** The call's `interrupted` callback stopped it. */
  TW_ERROR_INTERRUPTED = 10
} tw_status;

/** The message of this thread's last failure. Valid until its next one. */
TW_API const char *tw_last_error(void);

/** The library's version, such as "0.1.0". */
TW_API const char *tw_version(void);

/*===--- Tensors and arguments --------------------------------------------===*/

typedef enum tw_dtype {
  /** One byte: zero is false, anything else true. */
  TW_I1 = 0,
  TW_I8 = 1,
  TW_I16 = 2,
  TW_I32 = 3,
  TW_I64 = 4,
  TW_F16 = 5,
  TW_BF16 = 6,
  TW_F32 = 7,
  TW_F64 = 8,
  TW_U8 = 9,
  TW_U16 = 10,
  TW_U32 = 11,
  /** A scalar of this type is passed as the `int64_t` that has its bits. */
  TW_U64 = 12,
  TW_F8E4M3FN = 13,
  TW_F8E5M2 = 14
} tw_dtype;

/** "f32" and so on; NULL for a value that is no dtype. */
TW_API const char *tw_dtype_name(tw_dtype dtype);
/** Bytes in one element; 0 for a value that is no dtype. */
TW_API size_t tw_dtype_size(tw_dtype dtype);

/** A device is TW_DEVICE_CPU or a CUDA device's ordinal. */
#define TW_DEVICE_CPU (-1)
#define TW_MAX_RANK 32

/** Memory that the caller owns. The arrays are read only during the call. */
typedef struct tw_tensor {
  /** The element at index 0 of every axis. May be NULL if there is none. */
  void *data;
  tw_dtype dtype;
  int32_t device;
  int32_t rank;
  const int64_t *shape;
  /** In elements; zero and negative too. NULL means dense and row-major. */
  const int64_t *strides;
  /** For each axis of the parameter's view, how many consecutive axes of the
   * tensor make it up (zero gives an extent of 1). NULL means one each, with
   * the spare ones going to the axis written `...B`. */
  const int32_t *fold;
} tw_tensor;

typedef enum tw_arg_kind {
  /** Left out: an optional view is absent, a scalar takes its default, and a
   * required output is allocated. */
  TW_ARG_NONE = 0,
  /** A view, or a 0-d tensor for a scalar. A scalar on the GPU is read there,
   * with no synchronization; one on the CPU is read during the call. */
  TW_ARG_TENSOR = 1,
  TW_ARG_INT = 2,
  TW_ARG_FLOAT = 3,
  /** An output, optional or not, that the call allocates. */
  TW_ARG_ALLOCATE = 4
} tw_arg_kind;

typedef struct tw_arg {
  tw_arg_kind kind;
  union {
    tw_tensor tensor;
    int64_t integer;
    double real;
  } as;
} tw_arg;

static inline tw_arg tw_arg_of_kind(tw_arg_kind kind) {
  /* NOLINTNEXTLINE(modernize-use-nullptr): this header is also C. */
  tw_arg arg = {kind, {{NULL, TW_I1, 0, 0, NULL, NULL, NULL}}};
  return arg;
}

static inline tw_arg tw_arg_tensor(tw_tensor tensor) {
  tw_arg arg = {TW_ARG_TENSOR, {tensor}};
  return arg;
}

static inline tw_arg tw_arg_int(int64_t value) {
  tw_arg arg = tw_arg_of_kind(TW_ARG_INT);
  arg.as.integer = value;
  return arg;
}

static inline tw_arg tw_arg_float(double value) {
  tw_arg arg = tw_arg_of_kind(TW_ARG_FLOAT);
  arg.as.real = value;
  return arg;
}

/*===--- Modules and ops --------------------------------------------------===*/

typedef struct tw_module tw_module;
typedef struct tw_op tw_op;

/** Loads what `tw aot` wrote: its folder, or the .twb file or manifest.json in
 * it. */
TW_API tw_status tw_module_load_bundle(const char *path, tw_module **module);
/** The same, from the bytes of a .twb file, which need not outlive this. */
TW_API tw_status tw_module_from_bundle(const void *data, size_t size,
                                       tw_module **module);
/** Ops keep their module alive. NULL is ignored. */
TW_API void tw_module_release(tw_module *module);

TW_API size_t tw_module_num_ops(const tw_module *module);
/** The name of a public op; NULL past the last. */
TW_API const char *tw_module_op_name(const tw_module *module, size_t index);
/** A hex digest of all that the module's code depends on. */
TW_API const char *tw_module_fingerprint(const tw_module *module);

/** Makes a handle to the public op `name`. NULL names the only one or, among
 * several, the one named like the file.
 *
 * `settings` is NULL or a list such as "T=bf16,ROWS=4,warps=8". It may fix
 * type symbols, options, sizes, tunables, `warps` and `cluster`; the last
 * three apply to every kernel that the op launches. Make a handle once and
 * keep it: that is what makes later calls cheap. */
TW_API tw_status tw_op_create(tw_module *module, const char *name,
                              const char *settings, tw_op **op);
/** Work already launched is not affected. NULL is ignored. */
TW_API void tw_op_release(tw_op *op);

/*===--- Signatures -------------------------------------------------------===*/
/* All of this belongs to the op, and lives as long. */

typedef enum tw_role {
  TW_ROLE_IN = 0,
  TW_ROLE_INOUT = 1,
  TW_ROLE_OUT = 2
} tw_role;

typedef struct tw_param {
  const char *name;
  tw_role role;
  /** A view if nonzero, else a scalar. */
  int32_t is_view;
  /** The index of the symbol that gives the element type, or -1 for `dtype`. */
  int32_t type_symbol;
  tw_dtype dtype;
  /** A view's axes: each extent as text ("D", "2 * N"), and whether it is
   * written `...B`. */
  int32_t rank;
  const char *const *axes;
  const int32_t *folds;
  /** A view that may be left out. */
  int32_t optional;
  /** The index of the input that this output may be the same view as, or -1. */
  int32_t reuses;
  /** The index of the symbol that this scalar binds, or -1. */
  int32_t binds;
  /** A scalar's value when left out; of kind TW_ARG_NONE if it has none. */
  tw_arg default_value;
} tw_param;

typedef enum tw_symbol_kind {
  TW_SYMBOL_TYPE = 0,
  TW_SYMBOL_SIZE = 1,
  TW_SYMBOL_OPTION = 2,
  TW_SYMBOL_TUNABLE = 3
} tw_symbol_kind;

typedef struct tw_symbol {
  const char *name;
  tw_symbol_kind kind;
  /** The values allowed: tw_dtype values for a type, and none for a size. */
  size_t num_choices;
  const int64_t *choices;
} tw_symbol;

TW_API const char *tw_op_name(const tw_op *op);
/** Parameters are the inputs, then the outputs. */
TW_API size_t tw_op_num_params(const tw_op *op);
TW_API size_t tw_op_num_outputs(const tw_op *op);
/** NULL past the last. */
TW_API const tw_param *tw_op_param(const tw_op *op, size_t index);
/** Symbols are the types, then the sizes, options and tunables. */
TW_API size_t tw_op_num_symbols(const tw_op *op);
/** NULL past the last. */
TW_API const tw_symbol *tw_op_symbol(const tw_op *op, size_t index);

/*===--- Calls ------------------------------------------------------------===*/
/* `args` follows the op's parameters. Those past `num_args` are left out. The
 * call runs on the device of its views, and on the CPU by the interpreter. */

/** A request for dense, row-major, uninitialized memory. */
typedef struct tw_allocation {
  /** The index of the output parameter, or -1 for the call's scratch, which is
   * one block of TW_I8 that must stay valid for the work queued by the call. */
  int32_t param;
  tw_dtype dtype;
  int32_t device;
  int32_t rank;
  const int64_t *shape;
  size_t bytes;
} tw_allocation;

/** Sets `*data` and returns zero, or returns nonzero to fail the call with
 * TW_ERROR_OUT_OF_MEMORY. It runs on the calling thread, before any launch:
 * once for each missing output (empty ones too), then at most once for
 * scratch. The memory is the caller's, whether or not the call succeeds. */
typedef int (*tw_allocate_fn)(void *user, const tw_allocation *request,
                              void **data);

typedef enum tw_tuning {
  /** The process's mode: what tw_set_tuning() set, else TILEWRIGHT_TUNING
   * ("off", "first-use" or "explicit"), else explicit. */
  TW_TUNING_DEFAULT = 0,
  /** Always the default config. */
  TW_TUNING_OFF = 1,
  /** A call tunes a kernel that has no winner yet, unless it is captured. */
  TW_TUNING_FIRST_USE = 2,
  /** Calls use known winners, and only tw_tune() looks for new ones. */
  TW_TUNING_EXPLICIT = 3
} tw_tuning;

typedef enum tw_progress_kind {
  /** Tuning of `kernel` begins, with `total` candidates. */
  TW_PROGRESS_START = 0,
  /** `config` took `microseconds`. */
  TW_PROGRESS_TIMED = 1,
  /** `config` is out, and `detail` says why. */
  TW_PROGRESS_DROPPED = 2,
  /** `config` is the choice. `detail` says why, if it was not timed. */
  TW_PROGRESS_DONE = 3
} tw_progress_kind;

/** Valid during the callback. No string is NULL. */
typedef struct tw_progress {
  tw_progress_kind kind;
  const char *kernel;
  /** In the syntax of settings. */
  const char *config;
  const char *detail;
  int32_t done;
  int32_t total;
  double microseconds;
} tw_progress;

/** Runs on the calling thread. */
typedef void (*tw_progress_fn)(void *user, const tw_progress *progress);

/** One kernel launch on a GPU. Valid during the callback. */
typedef struct tw_launch {
  const char *kernel;
  /** In the syntax of settings. */
  const char *config;
  /** In blocks. */
  uint32_t grid[3];
  uint32_t threads;
  uint32_t cluster;
  uint32_t shared_bytes;
  uint32_t registers;
  /** Local memory for each thread: nonzero if registers spilled. */
  uint32_t local_bytes;
} tw_launch;

typedef void (*tw_launch_fn)(void *user, const tw_launch *launch);

/** Returns nonzero to stop a call on the CPU, which then fails with
 * TW_ERROR_INTERRUPTED and may have written part of its outputs. It runs on the
 * calling thread, about 20 times a second, and never for a call on a GPU. */
typedef int (*tw_interrupt_fn)(void *user);

typedef struct tw_call_options {
  size_t size;
  /** A CUstream or cudaStream_t. NULL is the legacy default stream. */
  void *stream;
  /** Passed to the callbacks. */
  void *user;
  /** Supplies missing outputs, and scratch if `scratch` is NULL. */
  tw_allocate_fn allocate;
  /** At least tw_scratch_size() bytes on the call's device, aligned to 16. With
   * neither this nor `allocate`, scratch is allocated in stream order. */
  void *scratch;
  size_t scratch_size;
  tw_tuning tuning;
  /** If nonzero, tw_tune() also times kernels that already have a winner. */
  int32_t retune;
  tw_progress_fn on_progress;
  /** Told of each launch, for tools and tests. It slows the call. */
  tw_launch_fn on_launch;
  tw_interrupt_fn interrupted;
  /** If nonzero, `allocate` is asked for scratch even if the op has none of its
   * own, and only kernels that the compiler added need some. */
  int32_t allocates_all;
} tw_call_options;

#define TW_CALL_OPTIONS_INIT                                                   \
  {sizeof(tw_call_options), NULL, NULL, NULL, NULL, 0,                         \
   TW_TUNING_DEFAULT,       0,    NULL, NULL, NULL, 0}

/** Checks the arguments and queues the op. `options` may be NULL.
 *
 * It uses the thread's current context or, if that is on another device or
 * there is none, the device's primary context. It works under graph capture.
 * It fails with TW_ERROR_DATA, and launches nothing, if a check in earlier
 * work on that context has failed and was not yet reported. */
TW_API tw_status tw_call(const tw_op *op, const tw_arg *args, size_t num_args,
                         const tw_call_options *options);

typedef struct tw_output {
  /** Zero for an optional output that was left out. */
  int32_t present;
  tw_dtype dtype;
  int32_t rank;
  int64_t shape[TW_MAX_RANK];
} tw_output;

/** Checks the arguments as a call would, and fills `outputs`, which has room
 * for tw_op_num_outputs(). Only scalars on the CPU need data. An output's axis
 * that is the same bare symbol as an input's folded axis unfolds the same. */
TW_API tw_status tw_infer(const tw_op *op, const tw_arg *args, size_t num_args,
                          tw_output *outputs);

/** The scratch that this call needs. Only scalars on the CPU need data. */
TW_API tw_status tw_scratch_size(const tw_op *op, const tw_arg *args,
                                 size_t num_args, size_t *bytes);

/*===--- Data errors ------------------------------------------------------===*/

/** Reports, once, a failed check in GPU work that has finished on the context
 * that a call on `device` would use. It does not wait. */
TW_API tw_status tw_check(int32_t device);
/** Waits for `stream`, then does the same. */
TW_API tw_status tw_synchronize(int32_t device, void *stream);

/*===--- Tuning -----------------------------------------------------------===*/

TW_API tw_status tw_set_tuning(tw_tuning mode);
/** The process's mode; never TW_TUNING_DEFAULT. */
TW_API tw_tuning tw_get_tuning(void);

/** Finds the best config of each kernel that this call would launch, and waits
 * for that. It works on copies, so it changes no argument; outputs may be left
 * out, and `allocate` is not used. On the CPU it only checks the arguments. */
TW_API tw_status tw_tune(const tw_op *op, const tw_arg *args, size_t num_args,
                         const tw_call_options *options);

/** Adds the winners in a tuning file to the module. */
TW_API tw_status tw_module_load_tuning(tw_module *module, const char *path);
/** Writes the winners that the module has found or used, keeping the other
 * entries of a tuning file that is already at `path`. */
TW_API tw_status tw_module_save_tuning(const tw_module *module,
                                       const char *path);

/*===--- The process ------------------------------------------------------===*/

/** Sets `*count`; to zero, with TW_ERROR_DRIVER, if there is no usable driver.
 */
TW_API tw_status tw_device_count(int32_t *count);

/** Totals since the process began. */
typedef struct tw_counters {
  size_t size;
  /** Variants that the compiler made. */
  uint64_t compiles;
  /** Kernels whose candidates were timed. */
  uint64_t tunings;
  /** Variants and winners found in the disk cache. */
  uint64_t cache_hits;
  /** Kernels run, on a GPU or the CPU, not counting the tuner's. */
  uint64_t launches;
} tw_counters;

/** Fills `counters`, whose `size` the caller has set. */
TW_API void tw_get_counters(tw_counters *counters);

#ifdef __cplusplus
}
#endif

#endif
