/* The loops that latency.py times: an op through the C API, and a bare launch
 * of the same shape. Each returns zero, or the first failure's status. */

#include <tilewright/compiler.h>

/* From cuda.h, so that this builds with no CUDA toolkit. */
int cuModuleLoadData(void **module, const void *image);
int cuModuleGetFunction(void **function, void *module, const char *name);
int cuLaunchKernel(void *function, unsigned gridX, unsigned gridY,
                   unsigned gridZ, unsigned blockX, unsigned blockY,
                   unsigned blockZ, unsigned sharedBytes, void *stream,
                   void **params, void **extra);

int call_op(void *x, void *y, int count) {
  static tw_op *op;
  int status = 0;
  if (!op) {
    tw_module *module = NULL;
    if ((status = tw_module_load("rms_gate_norm", NULL, &module)))
      return status;
    status = tw_op_create(module, NULL, NULL, &op);
    tw_module_release(module);
  }
  const int64_t shape[] = {32, 8192};
  const tw_tensor input = {x, TW_F32, 0, 2, shape, NULL, NULL};
  const tw_tensor output = {y, TW_F32, 0, 2, shape, NULL, NULL};
  const tw_arg args[] = {tw_arg_tensor(input), tw_arg_float(0.7),
                         tw_arg_float(-0.2), tw_arg_tensor(output)};
  for (int i = 0; i < count && !status; ++i)
    status = tw_call(op, args, 4, NULL);
  return status;
}

int launch_bare(void *x, void *y, int count) {
  static const char ptx[] =
      ".version 7.0\n.target sm_80\n.address_size 64\n"
      ".visible .entry nothing(.param .u64 x, .param .u64 y, .param .f32 g,\n"
      "                        .param .f32 b) { ret; }\n";
  static void *function;
  int status = 0;
  if (!function) {
    void *module = NULL;
    if ((status = cuModuleLoadData(&module, ptx)))
      return status;
    status = cuModuleGetFunction(&function, module, "nothing");
  }
  float gamma = 0.7f, beta = -0.2f;
  void *params[] = {(void *)&x, (void *)&y, &gamma, &beta};
  for (int i = 0; i < count && !status; ++i)
    status =
        cuLaunchKernel(function, 32, 1, 1, 512, 1, 1, 0, NULL, params, NULL);
  return status;
}
