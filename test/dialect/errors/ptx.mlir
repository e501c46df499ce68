// RUN: tw-opt %s --split-input-file --verify-diagnostics

tile.op @f(%x: i32) grid(1) {
  // expected-error @+2 {{expected 'as' and an expression that means the same}}
  %y = ptx "add.s32 $0, $1, 1;" (%x)
}

// -----

tile.op @f(%x: i32) grid(1) {
  // expected-error @+1 {{ptx cannot hold '['}}
  %y = ptx "ld.global.b32 $0, [$1];" (%x) as %x
}

// -----

tile.op @f(%x: i32) grid(1) {
  // expected-error @+1 {{ptx cannot hold '%'}}
  %y = ptx "mov.u32 $0, %laneid;" () as %x
}

// -----

tile.op @f(%x: i32) grid(1) {
  // expected-error @+1 {{ptx cannot use 'exit'}}
  %y = ptx "mov.b32 $0, 1; @$1 exit;" (%x > 0) as %x
}

// -----

tile.op @f(%x: i32) grid(1) {
  // expected-error @+1 {{this ptx can name only $0, its result, to $1}}
  %y = ptx "mov.b32 $0, $2;" (%x) as %x
}

// -----

tile.op @f(%x: i32) grid(1) {
  // expected-error @+1 {{ptx cannot write to its operand $1}}
  %y = ptx "mov.b32 $1, 0; mov.b32 $0, 0;" (%x) as %x
}

// -----

tile.op @f(%x: i32) grid(1) {
  // expected-error @+1 {{this ptx never writes its result}}
  %y = ptx ".reg .b32 t; mov.b32 t, $1;" (%x) as %x
}

// -----

tile.op @f(%x: i32) grid(1) {
  // expected-error @+1 {{the braces in this ptx do not match}}
  %y = ptx "} mov.b32 $0, $1; {" (%x) as %x
}
