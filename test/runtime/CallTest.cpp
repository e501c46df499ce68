//===- CallTest.cpp - Arguments, facts and host bodies --------------------===//

#include "test/runtime/Fixture.h"

namespace tilewright::test {

namespace {

class Call : public RuntimeTest {
protected:
  std::string refusal(tw::Args args, const char *settings = nullptr) {
    return failure(TW_ERROR_ARGUMENT, [&] { scale(settings)(args); });
  }

  Facts factsOf(const Tensor &x) {
    source->computes = false;
    scale()({x, 1, {}, Tensor(fakeAddress(2), x.shape, {}, x.device, x.dtype)});
    return source->interpreted.back().variant.facts;
  }

  std::vector<float> x = ramp(24);
  std::vector<float> y = std::vector<float>(24);
  Tensor in{x.data(), {6, 4}};
  Tensor out{y.data(), {6, 4}};
};

TEST_F(Call, DescribesItsSignature) {
  tw::Op op = module.op();
  EXPECT_EQ(op.name(), "twice");
  EXPECT_EQ(tw_op_num_outputs(op.get()), 1U);
  EXPECT_STREQ(op.param(0).axes[1], "D");
  EXPECT_TRUE(op.param(0).folds[0]);
  EXPECT_STREQ(tw_op_symbol(op.get(), op.param(2).binds)->name, "C");
  EXPECT_EQ(op.param(2).default_value.as.integer, 2);
  EXPECT_EQ(op.param(3).reuses, 0);
  EXPECT_EQ(tw_op_symbol(op.get(), op.param(0).type_symbol)->choices[1],
            TW_F16);
  EXPECT_EQ(tw_op_param(op.get(), 4), nullptr);
  EXPECT_THAT(failure(TW_ERROR_ARGUMENT, [&] { module.op("nope"); }),
              HasSubstr("it has scale, twice"));
}

TEST_F(Call, NamesTheArgumentAndBothValues) {
  EXPECT_EQ(refusal({in, 1, {}, Tensor(y.data(), {6, 3})}),
            "scale: argument 'y' must have extent 4 (D, from 'x') along axis "
            "1, but has 3");
  EXPECT_THAT(refusal({Tensor(x.data(), {6, 4}, {}, -1, TW_I32)}),
              HasSubstr("'x' must have a dtype in [f32, f16], but has i32"));
  EXPECT_THAT(
      refusal({in, 1, Tensor(x.data(), {4}, {}, -1, TW_F16)}),
      HasSubstr("'bias' must have dtype f32 (T, from 'x'), but has f16"));
  EXPECT_THAT(
      refusal({in, 1, {}, onGpu(y.data(), {6, 4})}),
      HasSubstr("'y' must be on the CPU like 'x', but is on CUDA device 0"));
  EXPECT_THAT(
      refusal({in, 1, in}),
      HasSubstr("'bias' must have shape [D], of rank 1, but has [6, 4]"));
  EXPECT_THAT(
      refusal(
          {Tensor(x.data(), {2, 3, 4}), 1, {}, Tensor(y.data(), {3, 2, 4})}),
      HasSubstr("'y' must have the axes [2, 3]"));
  EXPECT_THAT(refusal({in, in}),
              HasSubstr("'a' must be a number or a 0-d tensor"));
  EXPECT_THAT(refusal({1.0}), HasSubstr("'x' must be a tensor"));
  EXPECT_THAT(refusal({{}, 1}), HasSubstr("'x' is missing"));
  EXPECT_THAT(refusal({in}), HasSubstr("'y' is missing"));
  EXPECT_THAT(refusal({in, 1, {}, out, out}),
              HasSubstr("takes 4 arguments, but got 5"));
  EXPECT_THAT(refusal({Tensor(nullptr, {6, 4})}), HasSubstr("no data"));
  EXPECT_THAT(refusal({Tensor(fakeAddress(1, 2), {6, 4})}),
              HasSubstr("a multiple of 4 bytes"));
  EXPECT_THAT(refusal({Tensor(x.data(), {-1, 4})}), HasSubstr("negative size"));
  EXPECT_THAT(refusal({Tensor(x.data(), {INT64_MAX, 4, 4})}),
              HasSubstr("too large"));
  EXPECT_THAT(refusal({Tensor(x.data(), {6, 4}, {INT64_MIN, 1})}),
              HasSubstr("too large"));
  EXPECT_THAT(source->interpreted, IsEmpty());
}

TEST_F(Call, ChecksSettings) {
  EXPECT_THAT(refusal({in}, "ROWS=3"),
              HasSubstr("ROWS must be one of 1, 2, 4"));
  EXPECT_THAT(refusal({in}, "warps=3"), HasSubstr("a power of two up to 32"));
  EXPECT_THAT(refusal({in}, "Q=1"),
              HasSubstr("it has T, B, D, ROWS, warps, cluster"));
  EXPECT_THAT(refusal({in}, "T"), HasSubstr("NAME=VALUE"));
  EXPECT_THAT(refusal({in}, "D=4,D=4"), HasSubstr("set twice"));
  EXPECT_THAT(refusal({in}, "D=8"), HasSubstr("extent 8 (D, by a setting)"));
  module.op("twice", "ROWS=4, warps=8")({in, 1, {}, out});
  EXPECT_EQ(source->interpreted.back().variant.config, (Config{{4}, 8, 0}));
}

TEST_F(Call, AcceptsOlderAndNewerOptions) {
  struct {
    tw_call_options known = TW_CALL_OPTIONS_INIT;
    int64_t added = 0;
  } options;
  std::vector<tw::Arg> args = {in, 1, {}, out};
  auto call = [&](size_t size) {
    options.known.size = size;
    return tw_call(scale().get(), args.data(), args.size(), &options.known);
  };
  EXPECT_EQ(call(offsetof(tw_call_options, user)), TW_OK);
  EXPECT_EQ(call(sizeof(options)), TW_OK);
  EXPECT_EQ(call(0), TW_ERROR_ARGUMENT);
  options.added = 1;
  EXPECT_EQ(call(sizeof(options)), TW_ERROR_UNSUPPORTED);
  EXPECT_EQ(tw_call(nullptr, nullptr, 0, nullptr), TW_ERROR_ARGUMENT);
}

TEST_F(Call, RefusesOverlapButNotReuseOrDisjointSlices) {
  EXPECT_THAT(refusal({in, 1, {}, Tensor(y.data(), {6, 4}, {0, 1})}),
              HasSubstr("overlaps itself"));
  EXPECT_THAT(refusal({in, 1, {}, Tensor(x.data(), {6, 4}, {1, 6})}),
              HasSubstr("overlaps 'x' without being the very same view"));
  EXPECT_THAT(refusal({in, 1, Tensor(y.data(), {4}), out}),
              HasSubstr("overlaps 'bias'"));
  EXPECT_THAT(refusal({in, Tensor(&y[5], {}), {}, out}),
              HasSubstr("overlaps 'a'"));

  scale()({in, {}, {}, in});
  EXPECT_EQ(x, scaled(ramp(24), 2));
  EXPECT_TRUE(source->interpreted.back().variant.facts.args[3].reused);
  scale()(
      {Tensor(&x[0], {6, 2}, {4, 1}), 1, {}, Tensor(&x[2], {6, 2}, {4, 1})});
  EXPECT_EQ(x[22], x[20]);
}

TEST_F(Call, InfersUnfoldedOutputsWithoutData) {
  auto shape = [&](const Tensor &tensor) {
    tw_output output = scale().infer({tensor})[0];
    EXPECT_EQ(output.dtype, tensor.dtype);
    return std::vector(output.shape, output.shape + output.rank);
  };
  EXPECT_THAT(shape(Tensor(nullptr, {2, 3, 4}, {}, 7, TW_F16)),
              ElementsAre(2, 3, 4));
  EXPECT_THAT(shape(Tensor(nullptr, {4})), ElementsAre(4));
  Tensor folded(x.data(), {2, 3, 4});
  folded.fold = {1, 2};
  EXPECT_THAT(shape(folded), ElementsAre(2, 3, 4));
  scale()({folded, 1, {}, Tensor(y.data(), {2, 3, 4})});
  EXPECT_THAT(source->interpreted.back().sizes, ElementsAre(2, 12, testing::_));
  folded.fold = {1, 1};
  EXPECT_THAT(refusal({folded}), HasSubstr("fold [1, 1] must add up to"));
}

TEST_F(Call, AllocatesOutputsThenScratch) {
  std::deque<std::pair<int, std::vector<float>>> blocks;
  tw::CallOptions options;
  options.user = &blocks;
  options.allocate = [](void *user, const tw_allocation *request, void **data) {
    auto &all = *static_cast<decltype(blocks) *>(user);
    *data =
        all.emplace_back(request->param, std::vector<float>(request->bytes / 4))
            .second.data();
    return 0;
  };
  module.op()({in, 3}, options);
  ASSERT_EQ(blocks.size(), 2U);
  EXPECT_EQ(blocks[0], std::pair(3, scaled(x, 9)));
  EXPECT_EQ(blocks[1].first, -1);

  options.allocate = [](void *, const tw_allocation *, void **) { return 1; };
  EXPECT_THAT(failure(TW_ERROR_OUT_OF_MEMORY, [&] { scale()({in}, options); }),
              HasSubstr("96 bytes for 'y'"));
}

TEST_F(Call, RunsHostBodies) {
  tw::Op twice = module.op();
  twice({in, Tensor(&x[2], {}), 4, out});
  EXPECT_EQ(y, scaled(x, 9));
  EXPECT_EQ(source->interpreted.size(), 4U);
  EXPECT_EQ(source->interpreted[0].variant.facts.args[1].storedAs, DType::F32);
  EXPECT_EQ(failure(TW_ERROR_ARGUMENT, [&] { twice({in, 1, 0, out}); }),
            "twice: chunk must be positive, not 0 (twice.mlir:2:3)");
  EXPECT_THAT(failure(TW_ERROR_ARGUMENT, [&] { twice({in, 1, 0.5, out}); }),
              HasSubstr("'chunk' must be an integer"));

  // Each turn of the loop reuses the same scratch.
  EXPECT_EQ(twice.scratchSize({in, 1, 4}), 4 * 4 * sizeof(float));
  std::vector<float> scratch(8);
  tw::CallOptions options;
  options.scratch = scratch.data();
  options.scratch_size = 32;
  twice({in, 2, 2, out}, options);
  EXPECT_EQ(scratch.back(), 48);
  EXPECT_THAT(
      failure(TW_ERROR_ARGUMENT, [&] { twice({in, 2, 3, out}, options); }),
      HasSubstr("needs 48 bytes of scratch, but got 32"));
}

TEST_F(Call, BucketsSizes) {
  auto sizes = [&](int64_t rows, int64_t columns, tw_dtype type = TW_F32) {
    return factsOf(Tensor(fakeAddress(1), {rows, columns}, {}, -1, type)).sizes;
  };
  EXPECT_EQ(sizes(32, 8192)[0], (SizeFacts{0, INT32_MAX, 1}));
  EXPECT_EQ(sizes(int64_t(1) << 31, 2)[0], (SizeFacts{0, kMaxSize, 1}));
  EXPECT_EQ(sizes(3, 8192)[1], (SizeFacts{8192, 8192, 4}));
  EXPECT_EQ(sizes(3, 8192, TW_F16)[1], (SizeFacts{8192, 8192, 8}));
  EXPECT_EQ(sizes(3, 8191)[1], (SizeFacts{4097, 8191, 1}));
  EXPECT_EQ(sizes(3, 4098)[1], (SizeFacts{4097, 8191, 2}));
  EXPECT_EQ(sizes(3, 768)[1], (SizeFacts{768, 768, 4}));
  EXPECT_EQ(sizes(3, 1152)[1], (SizeFacts{1152, 1152, 4}));
  // Padding wastes little here, and the next is no multiple of 128.
  EXPECT_EQ(sizes(3, 1920)[1], (SizeFacts{1025, 2047, 4}));
  EXPECT_EQ(sizes(3, 320)[1], (SizeFacts{257, 511, 4}));
  EXPECT_EQ(sizes(3, 0)[1], (SizeFacts{0, 0, 4}));
  EXPECT_EQ(sizes(3, 1 << 20)[1], (SizeFacts{1 << 20, 1 << 20, 4}));
  EXPECT_EQ(sizes(3, 1 << 21)[1], (SizeFacts{(1 << 20) + 1, kMaxSize, 4}));
}

TEST_F(Call, ClassifiesStrides) {
  using Axes = std::vector<AxisFacts>;
  auto arg = [&](std::vector<int64_t> shape, std::vector<int64_t> strides,
                 int offset = 0) {
    return factsOf(Tensor(fakeAddress(1, offset), std::move(shape),
                          std::move(strides)))
        .args[0];
  };
  EXPECT_EQ(arg({2, 3, 8}, {24, 8, 1}).axes,
            (Axes{{1, false, 4}, {1, true, 4}}));
  EXPECT_EQ(arg({2, 3, 8}, {26, 8, 1}).axes,
            (Axes{{2, false, 2}, {1, true, 4}}));
  EXPECT_EQ(arg({2, 6, 8}, {8, 1, -16}).axes,
            (Axes{{2, true, 2}, {1, false, 4}}));
  EXPECT_EQ(arg({1, 1}, {7, 7}).axes, (Axes{{1, false, 4}, {1, true, 4}}));
  EXPECT_EQ(arg({2, 8}, {8, 1}).alignment, 16);
  EXPECT_EQ(arg({2, 8}, {8, 1}, 8).alignment, 4);
}

TEST_F(Call, RefusesAPlanThatPointsOutsideItself) {
  Plan plan = samplePlan();
  plan.ops[1].steps[1].body[3].args[0].view = 9;
  EXPECT_THROW(load(plan), Error);
}

} // namespace

} // namespace tilewright::test
