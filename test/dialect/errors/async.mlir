// RUN: tw-opt %s --split-input-file --verify-diagnostics

tile.op @f() -> (%y: view<M x N x f32>) grid(1) {
  // expected-error @+1 {{a ring needs a slot with room for what TMA writes, but has 2 of 256 bytes, for 512}}
  %ring = ring {slots = 2 : i32, bytes = 256 : i32, bulk_bytes = 512 : i32}
}

// -----

tile.op @f() -> (%y: view<M x N x f32>) grid(1) {
  // expected-error @+1 {{a producer needs at least one warp}}
  producer warps 0 {}
}

// -----

tile.op @f() -> (%y: view<M x N x f32>) grid(1) {
  %ring = ring {slots = 2 : i32, bytes = 2048 : i32, bulk_bytes = 512 : i32}
  producer warps 1 {
    // expected-error @+1 {{another producer fills this ring too}}
    acquire %ring
  }
  producer warps 1 {
    acquire %ring
  }
}

// -----

tile.op @f() -> (%y: view<M x N x f32>) grid(1) {
  %ring = ring {slots = 2 : i32, bytes = 2048 : i32, bulk_bytes = 512 : i32}
  // expected-error @+1 {{a previous slot needs an earlier 'acquire' in its block}}
  release %ring previous
}

// -----

tile.op @f() -> (%y: view<M x N x f32>) grid(1) {
  %ring = ring {slots = 1 : i32, bytes = 2048 : i32, bulk_bytes = 512 : i32}
  acquire %ring
  // expected-error @+1 {{a ring of one slot has no previous one}}
  release %ring previous
}

// -----

#lines = #tile.layout<registers = [1, 2, 4, 8, 16, 32, 72, 128], lanes = [], warps = [], blocks = []>
!buffer = !tile.buffer<16 x 16 x f16, #lines>
tile.op @f() -> (%y: view<M x N x f32>) grid(1) {
  %ring = ring {slots = 2 : i32, bytes = 2048 : i32, bulk_bytes = 512 : i32}
  // expected-error @+1 {{a slot of 2048 bytes has no part at 4096}}
  %b = part %ring at 4096 : !buffer
}

// -----

tile.op @f() -> (%y: view<M x N x f32>) grid(1) {
  producer warps 1 {
    // expected-error @+1 {{'commit_dots' must not be in a producer}}
    %group = commit_dots
  }
}

// -----

#lines = #tile.layout<registers = [1, 2, 4, 8, 16, 32, 72, 128], lanes = [], warps = [], blocks = []>
!buffer = !tile.buffer<16 x 16 x f16, #lines>
#held = #tile.layout<registers = [1, 8, 128], lanes = [2, 4, 16, 32, 64], warps = [], blocks = []>
!sums = !tile.tile<16 x 16 x f32, #held>
tile.op @f() -> (%y: view<M x N x f32>) grid(1) {
  %ring = ring {slots = 2 : i32, bytes = 2048 : i32, bulk_bytes = 512 : i32}
  %b = part %ring at 0 : !buffer
  %acc = load %y[0, 0] : !sums
  %sum = start_dot %b, (%b), (%acc) : (!buffer, !buffer, !sums) -> !sums
  %group = commit_dots
  // expected-error @+1 {{this uses the result of a dot that has not been awaited}}
  store %sum, %y[0, 0]
}

// -----

#lines = #tile.layout<registers = [1, 2, 4, 8, 16, 32, 72, 128], lanes = [], warps = [], blocks = []>
!buffer = !tile.buffer<16 x 16 x f16, #lines>
#held = #tile.layout<registers = [1, 8, 128], lanes = [2, 4, 16, 32, 64], warps = [], blocks = []>
!sums = !tile.tile<16 x 16 x f32, #held>
tile.op @f() -> (%y: view<M x N x f32>) grid(1) {
  %ring = ring {slots = 2 : i32, bytes = 2048 : i32, bulk_bytes = 512 : i32}
  %b = part %ring at 0 : !buffer
  %acc = load %y[0, 0] : !sums
  %sum = start_dot %b, (%b), (%acc) : (!buffer, !buffer, !sums) -> !sums
  %group = commit_dots
  // expected-error @+1 {{this does not wait for a dot whose result it gives}}
  %done = await_dots(%sum) reading() sparing(%group) : (!sums) () -> (!sums)
}

// -----

tile.op @f() -> (%y: view<M x N x f32>) grid(1) {
  // expected-error @+1 {{a turn must be passed before any barrier or region}}
  take_turn
  barrier
  pass_turn
}

// -----

tile.op @f() -> (%y: view<M x N x f32>) grid(1) {
  // expected-error @+1 {{this passes a turn that was not taken}}
  pass_turn
}
