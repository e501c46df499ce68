/* Usage: program BUNDLE.twb TUNING.json. A user of all of release 0.1's C API,
 * with no GPU. The bundle and the tuning file are test/aot/v1's. */

#include <tilewright/compiler.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                      \
  do {                                                                         \
    if (!(condition)) {                                                        \
      fprintf(stderr, "line %d: %s\n%s\n", __LINE__, #condition,               \
              tw_last_error());                                                \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)

static const char source[] =
    "tile.op private @step(%x: view<N x f32>, %by: f32) -> (%y: view<N x "
    "f32>)\n"
    "    tune(BLOCK in [4, 8]) grid(cdiv(N, BLOCK)) {\n"
    "  %at = let program_id(0) * BLOCK\n"
    "  %v = load %x[%at] : tile<BLOCK x f32>\n"
    "  check ge(%v, 0.0), \"x is negative\"\n"
    "  store %v * %by, %y[%at]\n"
    "}\n"
    "tile.op @twice(%x: view<N x f32>, %by: f32 = 3.0) -> (%y: view<N x f32>) "
    "{\n"
    "  %half = scratch : view<N x f32>\n"
    "  launch @step(%x, %by) -> (%half)\n"
    "  launch @step(%half, %by) -> (%y)\n"
    "}\n";

static tw_arg on_cpu(float *data, int32_t rank, const int64_t *shape) {
  tw_tensor tensor = {data, TW_F32, TW_DEVICE_CPU, rank, shape, NULL, NULL};
  return tw_arg_tensor(tensor);
}

/* `user` has a place for scratch, then one for each parameter. */
static int allocate(void *user, const tw_allocation *request, void **data) {
  EXPECT(request->device == TW_DEVICE_CPU && request->rank == 1);
  EXPECT(request->bytes ==
         (size_t)request->shape[0] * tw_dtype_size(request->dtype));
  *data = ((void **)user)[request->param + 1] = malloc(request->bytes);
  return !*data;
}

static void use_the_library(void) {
  tw_module *module;
  tw_op *op;
  EXPECT(tw_library_name(0) && !tw_library_name(100000));
  EXPECT(!tw_module_load("rms_gate_norm", NULL, &module));
  EXPECT(!tw_op_create(module, NULL, "T=f32,ROWS=4,warps=8", &op));
  tw_module_release(module);

  float x[] = {3, 1, 3, 1}, y[4];
  int64_t shape[] = {2, 2}, strides[] = {1, 2};
  tw_arg args[] = {on_cpu(x, 2, shape), tw_arg_float(1), tw_arg_int(-1),
                   on_cpu(y, 2, shape)};
  args[0].as.tensor.strides = strides;
  EXPECT(!tw_call(op, args, 4, NULL));
  EXPECT(fabs(y[1] - 3 / (1 + exp(-2))) < 1e-5 && y[2] == 0.5f);

  char *text;
  EXPECT(!tw_emit(op, "sm_80", TW_STAGE_PTX, &text));
  EXPECT(strstr(text, ".target sm_80"));
  tw_text_release(text);
  EXPECT(!tw_list_configs(op, "sm_90", &text));
  EXPECT(strstr(text, "rms_gate_norm ROWS=4,warps=8") == text);
  tw_text_release(text);
  tw_op_release(op);
}

static void use_source(void) {
  tw_compile_options compile = TW_COMPILE_OPTIONS_INIT;
  compile.line_info = 1;
  tw_module *module;
  tw_op *op;
  EXPECT(tw_module_from_source(source, 90, "cut.mlir", &compile, &module) ==
         TW_ERROR_COMPILE);
  EXPECT(strstr(tw_last_error(), "cut.mlir:2:"));
  EXPECT(!tw_module_from_source(source, strlen(source), NULL, NULL, &module));
  EXPECT(tw_module_num_ops(module) == 1 && *tw_module_fingerprint(module));
  EXPECT(!tw_op_create(module, tw_module_op_name(module, 0), NULL, &op));
  EXPECT(!strcmp(tw_op_name(op), "twice") && tw_op_num_outputs(op) == 1);
  EXPECT(tw_op_num_params(op) == 3 && tw_op_param(op, 2)->role == TW_ROLE_OUT);
  EXPECT(tw_op_param(op, 1)->default_value.as.real == 3);
  EXPECT(tw_op_num_symbols(op) == 1 && !strcmp(tw_op_symbol(op, 0)->name, "N"));

  enum { kSize = 300000 };
  static float x[kSize] = {1, 2};
  int64_t size = kSize;
  tw_arg args[] = {on_cpu(x, 1, &size), tw_arg_of_kind(TW_ARG_NONE),
                   tw_arg_of_kind(TW_ARG_ALLOCATE)};
  tw_output output;
  size_t bytes;
  EXPECT(!tw_infer(op, args, 3, &output));
  EXPECT(output.present && output.rank == 1 && output.shape[0] == kSize);
  EXPECT(!tw_scratch_size(op, args, 3, &bytes) && bytes == sizeof(x));
  EXPECT(tw_call(op, args, 3, NULL) == TW_ERROR_ARGUMENT);

  /* What lies after a struct must be neither read nor written. */
  struct {
    tw_call_options options;
    unsigned char after[64];
    tw_counters counters;
    unsigned char last[64];
  } own;
  memset(&own, 0xff, sizeof(own));
  tw_call_options initial = TW_CALL_OPTIONS_INIT;
  void *blocks[4] = {NULL};
  own.options = initial;
  own.options.user = blocks;
  own.options.allocate = allocate;
  own.options.tuning = TW_TUNING_OFF;
  EXPECT(!tw_call(op, args, 3, &own.options));
  EXPECT(blocks[0] && ((float *)blocks[3])[1] == 18);
  EXPECT(!tw_tune(op, args, 3, &own.options));
  own.counters.size = sizeof(own.counters);
  tw_get_counters(&own.counters);
  EXPECT(own.counters.launches == 3 && own.last[0] == 0xff);

  size = 2;
  x[1] = -1;
  args[2] = on_cpu(blocks[3], 1, &size);
  initial.scratch = blocks[0];
  initial.scratch_size = bytes;
  EXPECT(tw_call(op, args, 3, &initial) == TW_ERROR_DATA);
  EXPECT(strstr(tw_last_error(), "x is negative"));
  free(blocks[0]);
  free(blocks[3]);
  tw_op_release(op);
  tw_module_release(module);
}

static void use_files(const char *bundle, const char *tuning) {
  tw_module *module, *same;
  EXPECT(tw_module_load_bundle("absent.twb", &module) == TW_ERROR_FILE);
  EXPECT(!tw_module_load_bundle(bundle, &module));
  static char bytes[1 << 16];
  FILE *file = fopen(bundle, "rb");
  size_t size = fread(bytes, 1, sizeof(bytes), file);
  fclose(file);
  EXPECT(!tw_module_from_bundle(bytes, size, &same));
  EXPECT(!strcmp(tw_module_fingerprint(module), tw_module_fingerprint(same)));
  EXPECT(!tw_module_load_tuning(module, tuning));
  EXPECT(!tw_module_save_tuning(module, "saved.json"));
  EXPECT(!tw_module_load_tuning(same, "saved.json"));
  tw_module_release(same);
  tw_module_release(module);
}

int main(int argc, char **argv) {
  EXPECT(argc == 3 && *tw_version());
  EXPECT(!strcmp(tw_dtype_name(TW_BF16), "bf16") && tw_dtype_size(TW_I1) == 1);
  int32_t count = 1;
  EXPECT(tw_device_count(&count) == TW_ERROR_DRIVER && count == 0);
  EXPECT(!tw_check(TW_DEVICE_CPU) && !tw_synchronize(TW_DEVICE_CPU, NULL));
  EXPECT(!tw_set_tuning(TW_TUNING_FIRST_USE));
  EXPECT(tw_get_tuning() == TW_TUNING_FIRST_USE);
  use_the_library();
  use_source();
  use_files(argv[1], argv[2]);
  puts("done");
  return 0;
}
