// RUN: tw-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{the name 'my.op' must be letters, digits and '_', and not start with a digit}}
tile.op @my.op() {}

// -----

// expected-error @+1 {{the name '0' must be letters}}
tile.op @f(%0: f32) {}

// -----

// expected-error @+1 {{the name 'a.b' must be letters}}
tile.op @f(%x: view<a.b x f32>) {}

// -----

// expected-error @+1 {{the name warps belongs to the compiler's own knob}}
tile.op @f() tune(warps in [1]) grid(1) {}

// -----

// expected-error @+1 {{A is listed twice}}
tile.op @f<A in [f32]>() tune(A in [1]) grid(1) {}

// -----

// expected-error @+1 {{A is listed twice}}
tile.op @f() tune(A in [1], A in [1]) grid(1) {}

// -----

// expected-error @+1 {{A must list positive integers}}
tile.op @f() tune(A in [0]) grid(1) {}

// -----

// expected-error @+1 {{A must list positive integers}}
tile.op @f() tune(A in []) grid(1) {}

// -----

// expected-error @+1 {{T must list element types, or integers that are not negative}}
tile.op @f<T in [f32, 1]>() {}

// -----

// expected-error @+1 {{T must list element types}}
tile.op @f<T in [float]>() {}

// -----

// expected-error @+1 {{only a tunable has a default; that of A is its first choice}}
tile.op @f<A in [1, 2] = 2>() {}

// -----

// expected-error @+1 {{the default of A uses B, which is not a size, an option or an earlier tunable}}
tile.op @f() tune(A in [1] = B, B in [1]) grid(1) {}

// -----

// expected-error @+1 {{only an output can reuse an input}}
tile.op @f(%x: view<N x f32>, %y: view<N x f32> reuses %x) {}

// -----

// expected-error @+1 {{%x must be an input of this output's type, 'view<N x f16>'}}
tile.op @f(%x: view<N x f32>) -> (%y: view<N x f16> reuses %x) {}

// -----

// expected-error @+1 {{%x cannot depend on the tunable A for a size}}
tile.op @f(%x: view<A x f32>) tune(A in [1]) grid(1) {}

// -----

// expected-error @+1 {{%x cannot depend on the type T for a size}}
tile.op @f<T in [f32]>(%x: view<T x f32>) {}

// -----

// expected-error @+1 {{%x needs a size for every extent, not '?'}}
tile.op @f(%x: view<? x f32>) {}

// -----

// expected-error @+1 {{%x is a view, so it takes no 'as' and no default}}
tile.op @f(%x: view<N x f32> = 0) {}

// -----

// expected-error @+1 {{%x must be a view or a scalar, not a 'tile<4 x f32>'}}
tile.op @f(%x: tile<4 x f32>) {}

// -----

// expected-error @+1 {{%y is a scalar, so it cannot be written or optional; use a view of rank 0, or give it a default}}
tile.op @f() -> (%y: f32) {}

// -----

// expected-error @+1 {{%s is a scalar, so it cannot be written or optional}}
tile.op @f(%s: optional f32) {}

// -----

// expected-error @+1 {{%s must be an integer to bind a symbol}}
tile.op @f(%s: f32 as N) {}

// -----

// expected-error @+1 {{%i has a default that is not an 'i64'}}
tile.op @f(%i: i64 = 0.5) {}

// -----

// expected-error @+1 {{%i has a default that is not an 'i8'}}
tile.op @f(%i: i8 = 300) {}

// -----

// expected-error @+1 {{a default must be a number}}
tile.op @f(%i: i64 = N) {}

// -----

// expected-error @+1 {{a grid has one to three sizes, not 4}}
tile.op @f() grid(1, 1, 1, 1) {}

// -----

// expected-error @+1 {{only a kernel has tunables; this op has no grid}}
tile.op @f() tune(A in [1]) {}

// -----

// expected-error @+1 {{the parameters must match the body's arguments, inputs first}}
"tile.op"() <{sym_name = "f", choices = [], tunables = [], params = [], grid = []}> ({
^bb0(%s: f32):
}) : () -> ()

// -----

// expected-note @+2 {{make it the extent of an input, bind it with 'as', or list it in tune(...)}}
// expected-error @+1 {{the size symbol N is not bound}}
tile.op @f() grid(N) {}

// -----

// expected-note @+2 {{list its types in <...>}}
// expected-error @+1 {{the type symbol T is not bound}}
tile.op @f(%x: view<N x T>) {}

// -----

// expected-note @+1 {{make it the extent of an input}}
tile.op @f() grid(1) {
  // expected-error @+1 {{the size symbol BLOCK is not bound}}
  %a = iota : tile<BLOCK x i64>
}

// -----

// expected-note @+2 {{make it the extent of an input}}
// expected-error @+1 {{the size symbol N is not bound}}
tile.op @f(%x: view<2 * N x f32>) {}

// -----

// expected-note @+1 {{see existing symbol definition here}}
tile.op @f() {}
// expected-error @+1 {{redefinition of symbol named 'f'}}
tile.op @f() {}

// -----

// expected-error @+1 {{only an output can be zeroed}}
tile.op @f(%x: inout zeroed view<N x f32>) grid(1) {}

// -----

// expected-error @+1 {{a zeroed output cannot reuse an input}}
tile.op @f(%x: view<N x f32>) -> (%y: zeroed view<N x f32> reuses %x) grid(1) {}

// -----

// expected-error @+1 {{the type T must be that of a view that is not optional}}
tile.op @f<T in [f32, f16]>() -> (%y: zeroed view<4 x f32>) grid(1) {}
