// Ops that compute each element on its own, on tiles and on scalars.
//
// Float ops round to nearest even, keep subnormals and are never fused. An op
// on f16 or bf16 is computed in f32 and rounded once. Errors are for f32. FP8
// takes only the ops that never round: comparisons, neg, abs, min, max and select.

class Tile_Elementwise<string mnemonic, string kind, int arity, string text,
                       list<Trait> traits = []>
    : Tile_Op<mnemonic, traits # [Pure, Tile_ElementwiseInterface]> {
  let summary = text;
  let arguments = !dag(ins, !listsplat(Tile_Value, arity),
                       !foreach(i, !range(arity), ["a", "b", "c"][i]));
  let results = (outs Tile_Value:$result);
  let hasFolder = 1;
  let extraClassDeclaration = [{
    static ElementwiseKind getKind() { return ElementwiseKind::}] # kind # [{; }
    static unsigned getArity() { return }] # arity # [{; }
  }];
  let moreDefinitions = [{
    void $cppClass::print(::mlir::OpAsmPrinter &printer) {
      printElementwise(printer, *this);
    }
    ::mlir::LogicalResult $cppClass::verify() {
      return verifyElementwise(*this);
    }
    ::mlir::OpFoldResult $cppClass::fold(FoldAdaptor) {
      return foldElementwise(*this);
    }
  }];
}

multiclass Tile_Function<string mnemonic, int arity, string text> {
  def Op : Tile_Elementwise<mnemonic, !subst("Tile_", "", NAME), arity, text>;
}

// Integers and floats. Integers wrap.
defm Tile_Add : Tile_Function<"add", 2, "`a + b`">;
defm Tile_Sub : Tile_Function<"sub", 2, "`a - b`">;
defm Tile_Mul : Tile_Function<"mul", 2, "`a * b`">;
defm Tile_Div : Tile_Function<"div", 2,
  "`a / b`. Integers round down, as in Python, and give 0 if `b` is 0">;
defm Tile_Neg : Tile_Function<"neg", 1, "`-a`">;
defm Tile_Abs : Tile_Function<"abs", 1, "The magnitude of `a`">;
defm Tile_Min : Tile_Function<"min", 2,
  "The smaller operand; NaN if either is, and -0 is below +0">;
defm Tile_Max : Tile_Function<"max", 2,
  "The larger operand; NaN if either is, and +0 is above -0">;

// Integers.
defm Tile_Rem : Tile_Function<"rem", 2,
  "The remainder of `div`, with the sign of `b`; 0 if `b` is 0">;
defm Tile_CeilDiv : Tile_Function<"cdiv", 2,
  "Integer `a / b` rounded up; 0 if `b` is 0">;
defm Tile_Shl : Tile_Function<"shl", 2,
  "`a` shifted left; 0 if `b` is negative or not below the width">;
defm Tile_Shr : Tile_Function<"shr", 2,
  "`a` shifted right, with its sign if it has one. A `b` out of range leaves only that sign">;

// Integers and booleans.
defm Tile_And : Tile_Function<"and", 2, "Bitwise and">;
defm Tile_Or : Tile_Function<"or", 2, "Bitwise or">;
defm Tile_Xor : Tile_Function<"xor", 2, "Bitwise exclusive or">;
defm Tile_Not : Tile_Function<"not", 1, "Bitwise complement">;

// Comparisons give i1.
defm Tile_Eq : Tile_Function<"eq", 2, "`a == b`; false if either is NaN">;
defm Tile_Ne : Tile_Function<"ne", 2, "`a != b`; true if either is NaN">;
defm Tile_Lt : Tile_Function<"lt", 2, "`a < b`; false if either is NaN">;
defm Tile_Le : Tile_Function<"le", 2, "`a <= b`; false if either is NaN">;
defm Tile_Gt : Tile_Function<"gt", 2, "`a > b`; false if either is NaN">;
defm Tile_Ge : Tile_Function<"ge", 2, "`a >= b`; false if either is NaN">;

// Floats.
defm Tile_Fma : Tile_Function<"fma", 3, "`a * b + c`, rounded once">;
defm Tile_Floor : Tile_Function<"floor", 1, "Rounds down to a whole number">;
defm Tile_Ceil : Tile_Function<"ceil", 1, "Rounds up to a whole number">;
defm Tile_Round : Tile_Function<"round", 1,
  "Rounds to the nearest whole number, ties to even">;
defm Tile_Sqrt : Tile_Function<"sqrt", 1, "Square root, correctly rounded">;
defm Tile_Rsqrt : Tile_Function<"rsqrt", 1, "`1 / sqrt(a)`, within 2 ulp">;
defm Tile_Exp : Tile_Function<"exp", 1, "`e^a`, within 2 ulp">;
defm Tile_Exp2 : Tile_Function<"exp2", 1, "`2^a`, within 2 ulp">;
defm Tile_Expm1 : Tile_Function<"expm1", 1, "`e^a - 1`, within 1 ulp">;
defm Tile_Log : Tile_Function<"log", 1, "Natural logarithm, within 1 ulp">;
defm Tile_Log2 : Tile_Function<"log2", 1, "Base 2 logarithm, within 1 ulp">;
defm Tile_Log1p : Tile_Function<"log1p", 1, "`log(1 + a)`, within 1 ulp">;
defm Tile_Pow : Tile_Function<"pow", 2, "`a^b`, within 4 ulp">;
defm Tile_Sin : Tile_Function<"sin", 1, "Sine, within 2 ulp">;
defm Tile_Cos : Tile_Function<"cos", 1, "Cosine, within 2 ulp">;
defm Tile_SinPi : Tile_Function<"sinpi", 1, "`sin(pi * a)`, within 2 ulp">;
defm Tile_CosPi : Tile_Function<"cospi", 1, "`cos(pi * a)`, within 2 ulp">;
defm Tile_Tanh : Tile_Function<"tanh", 1, "Hyperbolic tangent, within 2 ulp">;
defm Tile_Erf : Tile_Function<"erf", 1, "The error function, within 2 ulp">;
defm Tile_Sigmoid : Tile_Function<"sigmoid", 1,
  "`1 / (1 + exp(-a))`, within 4 ulp">;

// The hardware's approximations. They flush subnormals to zero. On f64, and in
// the interpreter, they are the accurate ops.
defm Tile_FastDiv : Tile_Function<"fast_div", 2,
  "`a / b` within 2 ulp, if the magnitude of `b` is in [2^-126, 2^126]">;
defm Tile_FastExp : Tile_Function<"fast_exp", 1,
  "`e^a`, within 2 + 1.2 * abs(a) ulp">;
defm Tile_FastExp2 : Tile_Function<"fast_exp2", 1, "`2^a`, within 2 ulp">;
defm Tile_FastLog : Tile_Function<"fast_log", 1,
  "`log(a)`, within 2^-21 for `a` in [0.5, 2], and 3 ulp elsewhere">;
defm Tile_FastSin : Tile_Function<"fast_sin", 1,
  "Sine, within 2^-20 for `a` in [-pi, pi]">;
defm Tile_FastCos : Tile_Function<"fast_cos", 1,
  "Cosine, within 2^-20 for `a` in [-pi, pi]">;
defm Tile_FastTanh : Tile_Function<"fast_tanh", 1,
  "Hyperbolic tangent, with a relative error of 2^-11">;

// Any element type.
defm Tile_Select : Tile_Function<"select", 3, "`b` where `a`, and else `c`">;
defm Tile_Cast : Tile_Function<"cast", 1,
  "`cast %a to f16`. Floats round to nearest even. A float becomes an integer "
  "by rounding toward zero and saturating, and NaN gives 0. Narrowed integers "
  "wrap. `true` is 1, and everything but zero is `true`. A float that is too large "
  "becomes infinite, or NaN in `f8E4M3FN`, as in PyTorch">;
defm Tile_SaturatingCast : Tile_Function<"saturating_cast", 1,
  "As `cast`, but a value past the type's range, or an infinity, becomes the "
  "nearest number that the type holds. NaN stays NaN">;
defm Tile_Bitcast : Tile_Function<"bitcast", 1,
  "`bitcast %a to i32`: the same bits, as another type of the same width">;

// What an author tells a derived gradient.
defm Tile_StopGradient : Tile_Function<"stop_gradient", 1,
  "`a`, which a derived gradient takes to be constant">;
defm Tile_WithDerivative : Tile_Function<"with_derivative", 3,
  "`a`. To a derived gradient it also changes with `b`, at the rate `c`">;

def Tile_PtxOp : Tile_Op<"ptx", [Pure, Tile_ElementwiseInterface]> {
  let summary = "Instructions of your own, for each element";
  let description = [{
    On a GPU, the result is what the text leaves in `$0`, given the operands in `$1`, `$2`
    and so on. The expression after `as` must mean the same. It gives the result its
    type, and the interpreter computes it instead.

    The text may declare registers with `.reg`, and use instructions that compute on
    registers alone. A boolean is a predicate, `f32` and `f64` have registers of their
    types, and any other element a register of plain bits, of at least 16.

    ```mlir
    %x    = load %counts[0] : tile<64 x i32>
    %both = ptx "lop3.b32 $0, $1, $2, 15, 0xEA;" (%x, %x + 1) as %x & (%x + 1) | 15
    ```
  }];
  let arguments = (ins Tile_Value:$meaning, Variadic<Tile_Value>:$inputs);
  let results = (outs Tile_Value:$result);
  let extraClassDeclaration = [{
    static ElementwiseKind getKind() { return ElementwiseKind::Ptx; }
    static unsigned getArity() { return 0; }
    /// Passes copy an elementwise op by its name, operands and discardable attributes.
    static constexpr ::llvm::StringLiteral kText = "text";
    ::mlir::StringAttr getText() {
      return (*this)->getAttrOfType<::mlir::StringAttr>(kText);
    }
  }];
}
