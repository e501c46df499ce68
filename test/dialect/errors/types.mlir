// RUN: tw-opt %s --split-input-file --verify-diagnostics

tile.op @f() grid(1) {
  // expected-error @+1 {{'f80' is not an element type; those are i1, i8, i16, i32, i64, f16, bf16, f32, f64, u8, u16, u32, u64, f8E4M3FN, f8E5M2}}
  %a = let 0.0 : tile<4 x f80>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{'index' is not an element type}}
  %a = let 0 : index
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{'si8' is not an element type}}
  %a = let 0 : tile<4 x si8>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{'tensor' is not an element type}}
  %a = let 0.0 : tensor<4xf32>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected 'x' and then an element type}}
  %a = let 0.0 : tile<4 x 8>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{an extent cannot be negative}}
  %a = let 0.0 : tile<-4 x f32>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{the limit is 8 axes}}
  %a = let 0.0 : tile<1 x 1 x 1 x 1 x 1 x 1 x 1 x 1 x 1 x f32>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{a tile needs at least one axis; for a scalar, write the element type alone}}
  %a = let 0.0 : tile<f32>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected a type}}
  %a = let 0.0 : 4
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected a size: integers and symbols, with + - * /, rem, cdiv, min and max}}
  %a = let 0.0 : tile<2.5 x f32>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected a size}}
  %a = let 0.0 : tile<sqrt(4) x f32>
}

// -----

tile.op @f(%i: i64) grid(1) {
  // expected-error @+1 {{expected a size, which cannot use a value; use symbols and integers}}
  %a = let 0.0 : tile<%i x f32>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected a value, number or symbol}}
  %a = let 0.0 : tile<? x f32>
}

// -----

tile.op @f() grid(1) {
  // expected-error @+1 {{expected a value, number or symbol}}
  %a = let 0.0 : tile<...4 x f32>
}

// -----

// expected-error @+1 {{BxDxf32 reads as one name; put spaces around each 'x'}}
tile.op @f(%x: view<BxDxf32>) {}

// -----

tile.op @f<T in [f16, f8E5M2]>(%x: T) grid(1) {
  // expected-error @+1 {{mul does not take FP8, which is too coarse to compute in; cast it to f32 first}}
  %a = %x * %x
}

// -----

tile.op @f(%x: f8E4M3FN) grid(1) {
  // expected-error @+1 {{this number is too large for 'f8E4M3FN'}}
  %a = min(%x, 500.0)
}

// -----

tile.op @f(%x: u8) grid(1) {
  // expected-error @+1 {{-1 does not fit in 'u8'}}
  %a = %x > -1
}

// -----

tile.op @f(%x: u8, %y: i8) grid(1) {
  // expected-error @+1 {{operands differ in element type: 'u8' and 'i8'}}
  %a = %x + %y
}

// -----

tile.op @f(%x: view<4 x f32>) grid(1) {
  // expected-error @+1 {{unpack takes integers of one known type, not 'f32'}}
  %a = unpack(load %x[0] : tile<4 x f32>, 4)
}
